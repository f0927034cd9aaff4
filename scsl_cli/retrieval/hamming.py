"""Ranking binary codes. One histogram of each query's distances, by relevance, gives any metric."""

from dataclasses import dataclass

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix
from scsl_cli.retrieval.codes import BYTES_AT_ONCE, PackedSides
from scsl_cli.retrieval.metrics import RADIUS_CURVE, Measurement, Metric
from scsl_cli.retrieval.ties import BlockScores, Expectations, Ties
from scsl_cli.retrieval.truth import Judge, Judgements

CACHED_PAIRS = 1 << 18
COMPILED_BLOCK = 64  # queries


@dataclass(frozen=True, eq=False)
class HammingRanker:
    """Ranks codes by counting the gallery at each distance, with no sorting."""

    measurement: Measurement
    judge: Judge
    queries: Array  # packed in bytes
    planes: Array  # the gallery's bytes × columns
    bits: int
    is_compiled: bool

    @classmethod
    def from_codes(
        cls, codes: PackedSides, judge: Judge, measurement: Measurement, is_compiled: bool
    ) -> "HammingRanker":
        width = codes.queries.shape[1]
        spare = -width % BYTES_AT_ONCE if is_compiled else 0
        queries = np.pad(codes.queries, ((0, 0), (0, spare)))
        planes = np.zeros((width + spare, judge.gallery_size), np.uint8)
        planes[:width] = codes.gallery.take(judge.order, axis=0).T
        return cls(
            measurement, judge, np.ascontiguousarray(queries), planes, codes.bits, is_compiled
        )

    @property
    def block_size(self) -> int:
        if self.is_compiled:
            return COMPILED_BLOCK
        return max(1, CACHED_PAIRS // max(self.judge.gallery_size, self.bits))

    def measure(self, queries: Indices) -> BlockScores:
        judgements = self.judge.judge(queries)
        histogram = self._histogram(self.queries[queries], judgements)
        items, hits = histogram.sum(axis=1), histogram[:, 1:].sum(axis=1)
        gain = np.arange(histogram.shape[1]) @ histogram
        ties = Ties.from_histogram(items, hits, gain)
        expectations = Expectations(ties, histogram.sum(axis=2), self.measurement)
        scores = {}
        for metric in self.measurement.per_query(of_codes=True):
            if metric.needs_codes:
                scores[str(metric)] = _by_radius(metric, items.cumsum(axis=1), hits.cumsum(axis=1))
            else:
                scores[str(metric)] = expectations.score(metric)
        return BlockScores.from_counts(scores, expectations.counts)

    def _histogram(self, codes: Array, judgements: Judgements) -> Array:
        """Return queries × grades × distances: how many rows of the gallery have each."""
        levels, width = judgements.levels, self.bits + 1
        cell_type = np.min_scalar_type(levels * width - 1)
        offsets = np.multiply(judgements.grades[judgements.of_query], width, dtype=cell_type)
        count = self._count_compiled if self.is_compiled else self._count
        histogram = count(codes, offsets, levels * width).reshape(-1, levels, width)
        queries, columns = judgements.leaving_out()
        own_distances = np.bitwise_count(codes[queries] ^ self.planes[:, columns].T).sum(axis=1)
        histogram[queries, judgements.at(queries, columns), own_distances] -= 1
        return histogram

    def _count(self, codes: Array, offsets: Array, cell_count: int) -> Array:
        """Return the counts as queries × cells. A cell is a distance plus its group's offset."""
        cells = offsets.take(self.judge.group_of_column, axis=1)
        for query_bytes, plane in zip(codes.T, self.planes, strict=True):
            cells += np.bitwise_count(query_bytes[:, None] ^ plane)
        return np.array([np.bincount(row, minlength=cell_count) for row in cells])

    def _count_compiled(self, codes: Array, offsets: Array, cell_count: int) -> Array:
        from scsl_cli.retrieval.compiled.histogram import count_cells

        counts = np.zeros((len(codes), cell_count), np.int64)
        buffer = np.empty(self.judge.gallery_size, offsets.dtype)
        count_cells(codes, self.planes, offsets, self.judge.group_starts, buffer, counts)
        return counts


def _by_radius(metric: Metric, items: Array, hits: Array) -> Matrix:
    """Return a radius metric, from the items and the hits within each radius of each query."""
    if metric.kind == RADIUS_CURVE:
        return np.hstack([items, hits]).astype(float)
    radius = min(metric.depth, items.shape[1] - 1)
    if metric.kind == "radius-empty":
        return (items[:, radius] == 0).astype(float)
    whole = items[:, radius] if metric.kind == "radius-precision" else hits[:, -1]
    return hits[:, radius] / np.maximum(whole, 1)
