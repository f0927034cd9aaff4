"""Each similarity as a float32 inner product that keeps true ties tied."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector, distinct_rows, first_bad_row
from scsl_cli.common.errors import InputError, suggestion


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores are `queries @ gallery * gallery_scale`, and lie within (-2, 2).

    Only distinct rows are kept, so BLAS cannot round two equal rows differently.
    """

    queries: Matrix
    gallery: Matrix  # dimensions × distinct items
    gallery_scale: Vector
    query_scale: Vector  # turns a score back into the similarity; it never changes an order
    row_of_query: Indices
    column_of_item: Indices

    @classmethod
    def of(cls, queries: Array, gallery: Array, similarity: str) -> "Scorer":
        if similarity not in _SIMILARITIES:
            hint = suggestion(str(similarity), _SIMILARITIES)
            raise InputError(f"{similarity} is not a similarity. {hint}")
        queries, gallery = _checked(queries, "query"), _checked(gallery, "gallery")
        if queries.shape[1] != gallery.shape[1]:
            raise InputError(
                f"the queries have shape {queries.shape} and the gallery {gallery.shape}. "
                "Both need the same number of columns."
            )
        rows, row_scale = _SIMILARITIES[similarity](queries)
        columns, column_scale = _SIMILARITIES[similarity](gallery)
        columns, column_of_item = _distinct(columns)
        lengths = _lengths(columns)
        # Powers of two change no digit.
        scale = _power_of_two_below(lengths.max())
        if similarity == "cosine":
            gallery_scale, unit = 1 / lengths, 1 / _lengths(rows)
        else:
            gallery_scale, unit = np.full(len(columns), scale), row_scale * column_scale / scale
        shrink = _power_of_two_below(_lengths(rows))
        rows, row_of_query = _distinct(rows * shrink[:, None])
        return cls(
            rows,
            np.ascontiguousarray(columns.T),
            gallery_scale.astype(np.float32),
            unit / shrink,
            row_of_query,
            column_of_item,
        )

    def similarities(self, queries: slice) -> Matrix:
        """The similarity of these queries to every item, in the order that the ranking sees."""
        scores = self.queries[self.row_of_query[queries]] @ self.gallery * self.gallery_scale
        return scores[:, self.column_of_item] * self.query_scale[queries, None]


def _checked(embeddings: Array, role: str) -> Matrix:
    matrix = np.asarray(embeddings, dtype=np.float64)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"the {role} embeddings must be items × dimensions, not {matrix.shape}.")
    if (row := first_bad_row(matrix)) is not None:
        raise InputError(f"the {role} embeddings hold NaN or infinity, first in row {row}.")
    return matrix


def _cosine_rows(rows: Matrix) -> tuple[Matrix, float]:
    # Dividing by the largest entry, not the length, leaves binary rows whole, so their sums exact.
    largest = np.abs(rows).max(axis=1, keepdims=True)
    return rows / np.where(largest > 0, largest, 1), 1.0


def _dot_rows(rows: Matrix) -> tuple[Matrix, float]:
    shrink = float(_power_of_two_below(np.abs(rows).max()))
    return rows * shrink, 1 / shrink


def _hamming_rows(rows: Matrix) -> tuple[Matrix, float]:
    """As -1/+1, the inner product is the number of bits minus twice the Hamming distance."""
    ones = rows == 1
    if not ((ones | (rows == 0)).all() or (ones | (rows == -1)).all()):
        raise InputError("hamming needs codes of 0/1 or of -1/+1. For real values, use cosine.")
    return np.where(ones, 1.0, -1.0), 1.0


_SIMILARITIES: dict[str, Callable[[Matrix], tuple[Matrix, float]]] = {
    "cosine": _cosine_rows,
    "dot": _dot_rows,
    "hamming": _hamming_rows,
}


def _distinct(rows: Matrix) -> tuple[Matrix, Indices]:
    return distinct_rows(rows.astype(np.float32) + np.float32(0))  # adding 0 clears the sign of -0


def _lengths(rows: Matrix) -> Vector:
    """Row lengths, with 1 for a zero row, which scores 0 whatever divides it."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.where(lengths > 0, lengths, 1)


def _power_of_two_below(sizes: Array | float) -> Array:
    """The largest power of two whose product with each size is under 1."""
    return np.ldexp(1.0, -np.frexp(sizes)[1])
