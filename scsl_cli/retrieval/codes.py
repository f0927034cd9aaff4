"""Binary codes, one bit to a column or eight to a byte."""

from typing import NamedTuple

import numpy as np

from scsl_cli.common.arrays import Array, Matrix
from scsl_cli.common.errors import InputError

HAMMING, PACKED_HAMMING = "hamming", "packed-hamming"
CODE_SIMILARITIES = (HAMMING, PACKED_HAMMING)
BYTES_AT_ONCE = 4  # of a code, in the compiled loop


def signs(values: Array) -> Matrix:
    """Return -1 or +1 for each entry, and +1 for zero. Floats keep their precision."""
    one = np.ones((), np.result_type(values.dtype, np.float32))
    return np.where(values >= 0, one, -one)


def pack_codes(codes: Array, whose: str = "the codes") -> Array:
    """Return codes of 0/1 or of -1/+1 as bytes, first bit highest, as `numpy.packbits` does."""
    codes = np.asarray(codes)
    if codes.dtype == bool:
        return pack_bits(codes)
    ones = codes == 1
    others = codes.size - np.count_nonzero(ones)
    if np.count_nonzero(codes == -1) != others and np.count_nonzero(codes == 0) != others:
        raise _not_codes(codes, whose)
    return pack_bits(ones)


def _not_codes(values: Array, whose: str) -> InputError:
    """Return the error that names the first value which is no bit, and its row."""
    if (is_real := ~np.isin(values, (-1, 0, 1))).any():
        row, column = np.argwhere(is_real)[0]
        return InputError(
            f"{whose} hold {values[row, column]:g}, first in row {row}, and hamming needs 0/1, "
            "-1/+1 or uint8 bytes. Take their signs or, for real values, use cosine."
        )
    row = np.argmax((values == 0).any(axis=1))
    return InputError(
        f"{whose} are -1/+1 but hold a 0, first in row {row}, as sign(0) gives. "
        "Make each 0 a bit, as numpy.where(values >= 0, 1, -1) does."
    )


def pack_bits(bits: Array) -> Array:
    """Return `numpy.packbits` of each row, taken as one long row, which is many times as fast."""
    if spare := -bits.shape[1] % 8:
        bits = np.pad(bits, ((0, 0), (0, spare)))
    return np.packbits(bits).reshape(len(bits), -1)


def unpack_codes(packed: Array, bits: int | None = None) -> Array:
    """Return bytes as codes of -1/+1 in int8. `bits` drops the padding of the last byte."""
    return 2 * np.unpackbits(packed, axis=1, count=bits).view(np.int8) - 1


def are_signs(*sides: Array) -> bool:
    """Return whether these hold only -1 and +1. One row nearly always settles it."""
    return all((np.abs(rows) == 1).all() for side in sides for rows in (side[0], side))


def is_packed(*sides: Array) -> bool:
    """Return whether these hold bytes: all are uint8, and some value is above 1.

    Bytes that are all 0 or 1 pass for bits, which gives the same distances.
    """
    if any(side.dtype != np.uint8 for side in sides) or all(side.max() <= 1 for side in sides):
        return False
    if all(((side == 1) | (side == 255)).all() for side in sides):
        raise InputError(
            "these uint8 codes hold only 1 and 255, as -1/+1 does when it is cast to uint8. "
            f"Store them as int8 or, if they are bytes, choose the similarity {PACKED_HAMMING}."
        )
    return True


class PackedSides(NamedTuple):
    """The codes of the queries and the gallery, as bytes."""

    queries: Array
    gallery: Array
    bits: int


def packed_sides(queries: Array, gallery: Array, similarity: str) -> PackedSides:
    """Return both sides' codes as bytes, whichever way they were written."""
    if similarity == PACKED_HAMMING or is_packed(queries, gallery):
        return PackedSides(_as_bytes(queries), _as_bytes(gallery), 8 * queries.shape[1])
    packed = pack_codes(queries, "the query codes"), pack_codes(gallery, "the gallery codes")
    return PackedSides(*packed, queries.shape[1])


def _as_bytes(values: Array) -> Array:
    if values.dtype != np.uint8 and not np.isin(values, np.arange(256)).all():
        raise InputError(f"{PACKED_HAMMING} needs bytes: whole numbers from 0 to 255.")
    return values.astype(np.uint8, copy=False)
