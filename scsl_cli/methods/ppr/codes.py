"""Codes of -1 and +1 whose inner products follow the probability of relevance.

A query's targets say how much it wants an item of each label set. Its code u minimises the squared
error between u·v and those targets, over a sample of gallery codes v; an item's code does the same
over a sample of query codes. Each is a quadratic problem in as many signs as there are bits.

Least squares hardly minds that two classes tie in Hamming distance, as they often do in few bits.
So a query's code is then *polished* by the measure that counts: average precision over a sample.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector, distinct_rows, row_blocks
from scsl_cli.numerics.kernels import draw_rows
from scsl_cli.numerics.linalg import mean_diagonal, plus_diagonal
from scsl_cli.retrieval.codes import signs

ROUNDS = 10
MOST_SWEEPS = 4
EMPHASIS = 2  # the power of a target: the head of a list matters more than its tail
SPREAD, SPREAD_GROWTH = 0.8, 0.75  # u·v should deviate by 0.8 × bits ** 0.75 over the gallery
START_RIDGE, SPREAD_RIDGE = 0.3, 0.01
TINY = 1e-30

MOST_FLIPS = 6
MOST_CODES = 1000
MOST_POLISHED_BITS = 128  # beyond, ties are rare, and the cost grows with the square
LEAST_GAIN = 1e-9  # so that rounding never decides a flip


def query_targets(chances: Matrix) -> Matrix:
    """Return how much each query wants an item of each label set, from 0 to 1.

    `chances` is queries × label sets: the probability that an item of the set is relevant.
    """
    return (chances / np.maximum(chances.max(axis=1, keepdims=True), TINY)) ** EMPHASIS


def best_signs(linear: Matrix, gram: Matrix) -> Matrix:
    """Return for each row c of `linear` the signs x that make xᵀGx − 2cᵀx small.

    They start from the real solution under a ridge, and then each bit in turn takes its best sign.
    """
    ridged = plus_diagonal(gram, START_RIDGE * mean_diagonal(gram) + TINY)
    codes = np.asfortranarray(signs(linear @ np.linalg.inv(ridged)))
    between_bits = plus_diagonal(gram, -np.diag(gram))
    for _ in range(MOST_SWEEPS):
        before = codes.copy(order="F")
        for bit, coupling in enumerate(between_bits):
            codes[:, bit] = signs(linear[:, bit] - codes @ coupling)
        if np.array_equal(codes, before):
            break
    return codes


@dataclass(frozen=True, eq=False)
class QueryCoder:
    """Encodes queries for a gallery whose codes are fixed.

    Attributes:
        weights: The covariance of the items' set probabilities with their codes.
        gram: The covariance of their codes.
    """

    weights: Matrix
    gram: Matrix

    @classmethod
    def from_gallery(cls, items: Matrix, codes: Matrix) -> "QueryCoder":
        """Return the coder for gallery items with these set probabilities and codes."""
        centred = codes - codes.mean(axis=0)
        return cls(items.T @ centred / len(codes), centred.T @ centred / len(codes))

    def scales(self, targets: Matrix) -> Matrix:
        """Return each query's factor that brings its targets to what codes can span.

        Only the order within a query matters, so the factor is free.
        """
        linear = targets @ self.weights
        fitted = linear @ np.linalg.inv(plus_diagonal(self.gram, SPREAD_RIDGE))
        deviations = np.sqrt(np.sum(fitted * linear, axis=1, keepdims=True) + TINY)
        return SPREAD * len(self.gram) ** SPREAD_GROWTH / deviations

    def __call__(self, targets: Matrix) -> Matrix:
        return best_signs(self.scales(targets) * (targets @ self.weights), self.gram)


@dataclass(frozen=True, eq=False)
class ItemCoder:
    """Encodes gallery items, from their set probabilities, for queries whose codes are fixed.

    Attributes:
        weights: The mean product of the queries' scaled targets with their codes.
        offset: Puts an average item at the gallery's mean code.
        gram: The mean product of the queries' codes.
    """

    weights: Matrix
    offset: Vector
    gram: Matrix

    def __call__(self, items: Matrix) -> Matrix:
        return best_signs(items @ self.weights + self.offset, self.gram)


def fit_coders(
    targets: Matrix, items: Matrix, bits: int, seed: int
) -> tuple[QueryCoder, ItemCoder]:
    """Fit both coders, by alternating between the codes of sample queries and sample items."""
    mean_item = items.mean(axis=0)
    random_queries = np.random.default_rng(seed).normal(size=(bits, len(targets))) @ targets
    item_codes = signs((items - mean_item) @ random_queries.T)
    query_coder = QueryCoder.from_gallery(items, item_codes)
    for _ in range(ROUNDS):
        query_codes = query_coder(targets)
        gram = query_codes.T @ query_codes / len(targets)
        weights = targets.T @ (query_coder.scales(targets) * query_codes) / len(targets)
        offset = item_codes.mean(axis=0) @ gram - mean_item @ weights
        item_coder = ItemCoder(weights, offset, gram)
        item_codes = item_coder(items)
        query_coder = QueryCoder.from_gallery(items, item_codes)
    return query_coder, item_coder


@dataclass(frozen=True, eq=False)
class SampleGallery:
    """Sample items, merged by their codes.

    Attributes:
        codes: The distinct codes.
        contents: Codes × label sets: the share of the items that have both.
    """

    codes: Matrix
    contents: Matrix

    @classmethod
    def from_items(cls, items: Matrix, codes: Matrix, seed: int) -> "SampleGallery":
        """Merge items, given as set probabilities, by code. With too many codes, take fewer."""
        distinct, code_of_item = distinct_rows(codes)
        if len(distinct) > MOST_CODES:
            rows = draw_rows(len(items), MOST_CODES, seed)
            return cls.from_items(items[rows], codes[rows], seed)
        contents = np.zeros((len(distinct), items.shape[1]))
        np.add.at(contents, code_of_item, items / len(items))
        return cls(distinct, contents)

    def polished(self, queries: Matrix, chances: Matrix) -> Matrix:
        """Return the codes after a few greedy flips, each raising average precision most.

        `chances` is queries × label sets: the probability that an item of the set is relevant.
        """
        if queries.shape[1] > MOST_POLISHED_BITS:
            return queries
        queries, relevant = queries.copy(), chances @ self.contents.T
        for block in row_blocks(len(queries), 8 * (len(self.codes) + queries.shape[1] ** 2)):
            active = np.arange(block.start, block.stop)
            for _ in range(MOST_FLIPS):
                gains = self.gains_of_flips(queries[active], relevant[active])
                improves = gains.max(axis=1) > LEAST_GAIN
                active = active[improves]
                queries[active, gains.argmax(axis=1)[improves]] *= -1
        return queries

    def gains_of_flips(self, queries: Matrix, relevant: Matrix) -> Matrix:
        """Return queries × bits: how much flipping each bit raises `_precision_sum`.

        `relevant` is the share of the items that have each code and are relevant to each query.
        """
        distances = ((queries.shape[1] - queries @ self.codes.T) / 2).astype(np.intp)
        shares = np.broadcast_to(self.contents.sum(axis=1), relevant.shape)
        hits_now, hits_flipped = self._histograms(queries, distances, relevant)
        all_now, all_flipped = self._histograms(queries, distances, shares)
        return _precision_sum(hits_flipped, all_flipped) - _precision_sum(hits_now, all_now)

    def _histograms(
        self, queries: Matrix, distances: Indices, weights: Matrix
    ) -> tuple[Array, Array]:
        """Return the codes' weight at each distance, as it is and with each bit flipped.

        The two are queries × distances × 1, and queries × distances × bits.
        """
        count, bits = queries.shape
        cells = distances + (bits + 1) * np.arange(count)[:, None]
        starts = np.arange(len(self.codes) + 1) * count
        shape = count * (bits + 1), len(self.codes)
        by_cell = sparse.csc_array((weights.T.ravel(), cells.T.ravel(), starts), shape=shape)
        now = by_cell.sum(axis=1).reshape(count, bits + 1, 1)
        signed = (by_cell @ self.codes).reshape(count, bits + 1, bits) * queries[:, None]
        # A flip moves the codes that agree in that bit one step away, and the others one closer.
        agreeing = (now + signed) / 2
        flipped = np.zeros_like(agreeing)
        flipped[:, 1:] += agreeing[:, :-1]
        flipped[:, :-1] += (now - agreeing)[:, 1:]
        return now, flipped


def _precision_sum(hits: Array, items: Array) -> Array:
    """Return average precision times the relevant share. Ties count at their middle."""
    ranks = np.cumsum(items, axis=1) - items / 2
    found = np.cumsum(hits, axis=1) - hits / 2
    return np.sum(hits * found / np.maximum(ranks, LEAST_GAIN), axis=1)
