"""Scoring queries against a gallery, by an inner product that keeps true ties tied.

It is in single precision, unless the scores lie too close together for that.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector, first_bad_row, row_blocks
from scsl_cli.common.errors import InputError, suggestion
from scsl_cli.common.feedback import note
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, packed_sides, unpack_codes
from scsl_cli.retrieval.distinct import Distinct

Similarity = Literal["cosine", "dot", "hamming", "packed-hamming"]

SIMILARITIES = get_args(Similarity)
SAMPLED_QUERIES, SAMPLED_ITEMS = 32, 256
MOST_MISORDERED = 0.01  # of the pairs of items
DOUBLE_ROUNDING = 1e-14

MOST_VALUES_IN_ORDER = 2048


def checked_sides(queries: Array, gallery: Array, similarity: str) -> tuple[Array, Array]:
    """Return the queries and the gallery as finite matrices of one width, or refuse them."""
    if similarity not in SIMILARITIES:
        hint = suggestion(str(similarity), SIMILARITIES)
        raise InputError(f"{similarity} is not a similarity. {hint}")
    queries, gallery = _checked(queries, "query"), _checked(gallery, "gallery")
    if queries.shape[1] != gallery.shape[1]:
        raise InputError(
            f"the queries have shape {queries.shape} and the gallery {gallery.shape}. "
            "Both need the same number of columns."
        )
    return queries, gallery


@dataclass(frozen=True, eq=False)
class ScaledEmbeddings:
    """Both sides, scaled so that any similarity becomes one inner product.

    Scores are `queries @ gallery.T * gallery_scale`, and lie from -1 to 1.
    """

    queries: Matrix
    gallery: Matrix
    gallery_scale: Vector
    query_scale: Vector  # turns a score back into the similarity; it never changes an order

    @classmethod
    def from_sides(
        cls, queries: Array, gallery: Array, similarity: str, dtype: type = np.float32
    ) -> "ScaledEmbeddings":
        """Scale two sides that have passed `checked_sides`."""
        if similarity in CODE_SIMILARITIES:
            # As -1/+1, the inner product is the number of bits minus twice the Hamming distance.
            queries, gallery, bits = packed_sides(queries, gallery, similarity)
            return cls.from_sides(unpack_codes(queries, bits), unpack_codes(gallery, bits), "dot")

        # The largest entry, unlike the length, leaves binary rows whole, and so their sums exact.
        query_sizes, item_sizes = _largest_entries(queries), _largest_entries(gallery)
        if similarity == "dot":  # a power of two changes no digit
            query_sizes = _power_of_two_within(query_sizes)
            item_sizes = _power_of_two_within(item_sizes.max(keepdims=True))
        queries = _divided(queries, query_sizes, dtype)
        gallery = _divided(gallery, item_sizes, dtype)

        query_lengths, item_lengths = _lengths(queries), _lengths(gallery)
        query_bounds = 2 * _power_of_two_within(query_lengths)
        queries /= query_bounds.astype(dtype)[:, None]
        if similarity == "cosine":
            gallery_scale, query_scale = 1 / item_lengths, query_bounds / query_lengths
        else:
            item_bound = 2 * _power_of_two_within(item_lengths.max())
            gallery_scale = np.full(len(gallery), 1 / item_bound)
            query_scale = query_bounds * query_sizes * item_sizes * item_bound
        return cls(queries, gallery, gallery_scale.astype(dtype), query_scale)


@dataclass(frozen=True, eq=False)
class BlasProduct:
    """A gallery to be scored by BLAS, such that equal rows get equal scores.

    BLAS rounds a row by where it stands, so it gets each distinct row once, in a fixed order.
    """

    rows: Matrix
    scales: Vector
    row_of_column: Indices

    @classmethod
    def from_gallery(cls, gallery: Matrix, scales: Vector, order: Indices) -> "BlasProduct":
        """Prepare a gallery whose scores will have their columns in `order`."""
        examples, row_of_item, _ = Distinct.from_matrix(gallery)
        return cls(gallery[examples], scales[examples], row_of_item[order])

    def scores(self, queries: Matrix) -> Matrix:
        """Return the scores as queries × columns."""
        if self.rows.size <= MOST_VALUES_IN_ORDER and self.rows.dtype == np.float32:
            products = _summed_in_order(queries, self.rows)
        else:
            products = queries @ self.rows.T
        products *= self.scales
        return products.take(self.row_of_column, axis=1)


def best_items(
    queries: Array, gallery: Array, similarity: str, depth: int, left_out: Indices | None = None
) -> Iterator[tuple[Indices, Vector]]:
    """Yield each query's `depth` best items and their similarities. Ties keep gallery order.

    `left_out[q]` is an item that query q must not retrieve: itself.
    """
    queries, gallery = checked_sides(queries, gallery, similarity)
    precision = precision_for(queries, gallery, similarity)
    embeddings = ScaledEmbeddings.from_sides(queries, gallery, similarity, precision)
    size = len(embeddings.gallery)
    product = BlasProduct.from_gallery(
        embeddings.gallery, embeddings.gallery_scale, np.arange(size)
    )
    depth = min(depth, size - (left_out is not None))
    for block in row_blocks(len(embeddings.queries), size):
        scores = product.scores(embeddings.queries[block])
        similarities = scores * embeddings.query_scale[block, None]
        if left_out is not None:
            similarities[np.arange(len(similarities)), left_out[block]] = -np.inf
        for row in similarities:
            leading = np.flatnonzero(row >= np.partition(row, -depth)[-depth])
            items = leading[np.argsort(-row[leading], kind="stable")[:depth]]
            yield items, row[items]


def for_inner_product(embeddings: Array, similarity: str) -> Matrix:
    """Return float32 rows whose inner products rank as the similarity does.

    Under the cosine they have unit length, and codes are -1 and +1.
    """
    if similarity in CODE_SIMILARITIES:
        packed, _, bits = packed_sides(embeddings, embeddings, similarity)
        embeddings = unpack_codes(packed, bits)
    elif similarity == "cosine":
        embeddings = embeddings / _lengths(embeddings)[:, None]
    return embeddings.astype(np.float32)


def precision_for(queries: Array, gallery: Array, similarity: str) -> type:
    """Return float32 or, if in a sample that often orders two items wrongly, float64."""
    if similarity in CODE_SIMILARITIES:
        return np.float32
    random = np.random.default_rng(0)
    queries = queries[random.integers(len(queries), size=SAMPLED_QUERIES)]
    gallery = gallery[random.integers(len(gallery), size=SAMPLED_ITEMS)]
    single = ScaledEmbeddings.from_sides(queries, gallery, similarity)
    double = ScaledEmbeddings.from_sides(queries, gallery, similarity, np.float64)
    # Unlike BLAS, einsum rounds equal rows alike.
    rounded = np.diff(np.einsum("qd,id->qi", single.queries, single.gallery) * single.gallery_scale)
    precise = np.diff(double.queries @ double.gallery.T * double.gallery_scale)
    terms = np.abs(double.queries) @ np.abs(double.gallery.T) * double.gallery_scale
    precise[np.abs(precise) <= DOUBLE_ROUNDING * (terms[:, 1:] + terms[:, :-1])] = 0
    is_misordered = np.sign(rounded) != np.sign(precise)
    if np.mean(is_misordered & (precise != 0)) > MOST_MISORDERED:
        return np.float64
    if is_misordered.mean() > MOST_MISORDERED:
        note(
            "many scores are equal but for rounding, as when two views' embeddings lie at right "
            "angles, so those items are in a chance order. Try a smaller dim"
        )
    return np.float32


def single_precision_order(scores: Matrix) -> Matrix:
    """Return float32 scores within (-1, 1] that have the order and the ties of each row's."""
    if scores.dtype == np.float32:
        return scores
    order = np.argsort(scores, axis=1)
    rises = np.diff(np.take_along_axis(scores, order, axis=1), axis=1, prepend=-np.inf) > 0
    ranks = np.empty(scores.shape, np.float32)
    np.put_along_axis(ranks, order, rises.cumsum(axis=1) / scores.shape[1], axis=1)
    return ranks


def _checked(embeddings: Array, role: str) -> Array:
    matrix = np.asarray(embeddings)
    if matrix.dtype.kind not in "biuf":
        matrix = matrix.astype(float)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"the {role} embeddings must be items × dimensions, not {matrix.shape}.")
    if (row := first_bad_row(matrix)) is not None:
        raise InputError(f"the {role} embeddings hold NaN or infinity, first in row {row}.")
    return matrix


def _largest_entries(rows: Array) -> Vector:
    """Return each row's largest absolute value.

    A zero row, which scores 0 whatever divides it, gets the least of the others'.
    """
    sizes = np.maximum(rows.max(axis=1).astype(float), -rows.min(axis=1).astype(float))
    return np.where(sizes > 0, sizes, sizes.min(where=sizes > 0, initial=1))


def _divided(rows: Array, sizes: Vector, dtype: type) -> Matrix:
    quotients: Matrix = np.divide(rows, sizes[:, None], out=np.empty(rows.shape, dtype))
    quotients += 0  # so that -0 and 0 make equal rows
    return quotients


def _lengths(rows: Matrix) -> Vector:
    """Return each row's length, and 1 for a zero row."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.where(lengths > 0, lengths, 1)


def _power_of_two_within(sizes: Array) -> Array:
    """Return the largest power of two that is at most each size."""
    return np.ldexp(0.5, np.frexp(sizes)[1])


def _summed_in_order(queries: Matrix, rows: Matrix) -> Matrix:
    """Return the products rounded as the compiled ranker rounds them, under any BLAS.

    Among a few items, one pair that rounding swaps would show in the figures.
    """
    sums = np.zeros((len(queries), len(rows)), np.float32)
    for query_column, row_column in zip(queries.T, rows.T, strict=True):
        sums += np.multiply.outer(query_column, row_column, dtype=np.float64)
    return sums
