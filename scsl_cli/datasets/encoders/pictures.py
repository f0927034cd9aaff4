"""Opening a picture file as 8-bit RGB."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scsl_cli.common.errors import InputError, reading

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

# Pillow's modes whose type does not say which value is white.
DEEP_MODES = {"I": "signed or 32-bit integers", "F": "floating-point numbers"}


def open_image(path: Path) -> "Picture":
    """Return a picture upright, with 16-bit greys scaled, and with white behind it."""
    from PIL import Image

    with _opened(path) as stored:
        picture = _upright(stored)
        # Pillow opens a 16-bit PGM in mode I. Its own conversion would clip either at 255.
        if picture.mode.startswith("I;16") or (picture.mode, stored.format) == ("I", "PPM"):
            picture = Image.fromarray(np.rint(np.asarray(picture) / 257).astype(np.uint8))
        elif picture.mode in DEEP_MODES:
            raise InputError(
                f"{path} holds {DEEP_MODES[picture.mode]} (mode {picture.mode}), which do not say "
                "what is white. Save it with 8 or 16 unsigned bits."
            )
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return picture.convert("RGB")


def is_deep_or_profiled(path: Path) -> bool:
    """Return whether a picture is grey in over 8 bits, or CMYK with a colour profile."""
    with _opened(path) as stored:
        has_profile = stored.mode == "CMYK" and bool(stored.info.get("icc_profile"))
        return has_profile or stored.mode.startswith(tuple(DEEP_MODES))


@contextmanager
def _opened(path: Path) -> Iterator["Picture"]:
    from PIL import Image

    # Pillow warns of odd tags and of large photos, and reads the pixels all the same.
    with (
        reading(path, "an image"),
        warnings.catch_warnings(action="ignore"),
        Image.open(path) as stored,
    ):
        yield stored


def _upright(stored: "Picture") -> "Picture":
    """Return a picture turned by its EXIF orientation, whatever the state of its other tags."""
    from PIL import ExifTags, ImageOps

    # exif_transpose writes every tag back, which fails on odd ones. So it gets a copy without them.
    bare = stored.copy()
    bare.info = {key: value for key, value in bare.info.items() if key == "transparency"}
    with suppress(SyntaxError, ValueError, struct.error):  # viewers too ignore unreadable tags
        tag = ExifTags.Base.Orientation
        bare.getexif()[tag] = stored.getexif().get(tag, 1)
    ImageOps.exif_transpose(bare, in_place=True)
    return bare
