"""Ranking a gallery for every query, a block of queries at a time.

`ranking_of` picks a ranker: codes go to `hamming`, a small gallery of real values to NumPy, and a
large one to compiled loops. All give the same figures.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Matrix
from scsl_cli.common.errors import InputError
from scsl_cli.common.feedback import note, track
from scsl_cli.common.threads import map_blocks, thread_count
from scsl_cli.retrieval.codes import CODE_SIMILARITIES, HAMMING, are_signs, packed_sides
from scsl_cli.retrieval.distinct import Distinct
from scsl_cli.retrieval.hamming import HammingRanker
from scsl_cli.retrieval.metrics import CURVE, Measurement
from scsl_cli.retrieval.similarity import (
    BlasProduct,
    ScaledEmbeddings,
    checked_sides,
    precision_for,
    single_precision_order,
)
from scsl_cli.retrieval.ties import BlockScores, Expectations, QueryScores, locate_ties
from scsl_cli.retrieval.truth import Judge, Truth

if TYPE_CHECKING:
    from scsl_cli.retrieval.compiled.kernel import Gallery
    from scsl_cli.retrieval.compiled.product import Panels

# Up to this many pairs of a query and an item, NumPy ends a run before numba would have loaded.
MOST_UNCOMPILED_PAIRS = 1 << 26
RANKINGS_IN_A_RUN = 16

CACHED_SCORES = 1 << 20  # per thread: 4 MB, which stays in cache between product and ranking
MOST_SCORES = 1 << 23


def ranking_of(
    queries: Array,
    gallery: Array,
    similarity: str,
    truth: Truth,
    measurement: Measurement,
    quiet: bool = False,
) -> Ranking:
    """Check one direction's embeddings, and return the work of ranking them.

    Call `scores()` on the result, or first share its `blocks` among processes. `quiet` is for a
    ranking that is no result of its own: it shows no progress, and stays in single precision.
    """
    queries, gallery = checked_sides(queries, gallery, similarity)
    labelled = len(truth.query_labels), len(truth.gallery_labels)
    if labelled != (len(queries), len(gallery)):
        what = "labels" if measurement.relevance.needs_labels else "ids"
        raise InputError(
            f"there are {len(queries)} queries and {len(gallery)} gallery items, "
            f"but {what} for {labelled[0]} and {labelled[1]}."
        )
    if truth.leave_self_out and len(queries) != len(gallery):
        raise InputError("leave_self_out needs a gallery with one row for each query.")
    judge = Judge.from_truth(truth, measurement)
    _note_recall_of_pairs(judge, measurement)
    pairs = len(queries) * len(gallery) * max(measurement.rankings, RANKINGS_IN_A_RUN)
    is_large = pairs > MOST_UNCOMPILED_PAIRS
    if similarity not in CODE_SIMILARITIES and are_signs(queries, gallery):
        # They have the same order under any similarity.
        metrics = tuple(measurement.per_query())
        similarity, measurement = HAMMING, replace(measurement, metrics=metrics)
    if similarity in CODE_SIMILARITIES:
        codes = packed_sides(queries, gallery, similarity)
        hamming = HammingRanker.from_codes(codes, judge, measurement, is_large)
        return Ranking.from_ranker(hamming, codes.gallery, quiet)
    precision = np.float32 if quiet else precision_for(queries, gallery, similarity)
    embeddings = ScaledEmbeddings.from_sides(queries, gallery, similarity, precision)
    is_compiled = is_large and judge.rule.needs_labels and precision is np.float32
    kind = CompiledRanker if is_compiled else NumpyRanker
    ranker = kind.from_embeddings(embeddings, judge, measurement)
    return Ranking.from_ranker(ranker, embeddings.gallery, quiet)


def _note_recall_of_pairs(judge: Judge, measurement: Measurement) -> None:
    has_recall = any(metric.kind == "recall" for metric in measurement.metrics)
    if has_recall and not judge.rule.needs_labels and judge.largest_group > 1:
        note("recall@K is the share of an item's rows in the top K. The R@K of papers is hit@K")


class Ranker(Protocol):
    """One way to rank the gallery for the queries at some indices."""

    @property
    def judge(self) -> Judge: ...

    @property
    def queries(self) -> Array: ...

    @property
    def block_size(self) -> int: ...

    def measure(self, queries: Indices) -> BlockScores: ...


@dataclass(frozen=True, eq=False)
class Ranking:
    """The work of one direction. Queries with equal embeddings and labels are ranked once."""

    ranker: Ranker
    distinct: Indices  # the queries that are ranked
    distinct_of_query: Indices
    quiet: bool  # whether to show no progress

    @classmethod
    def from_ranker(cls, ranker: Ranker, gallery: Array, quiet: bool = False) -> Ranking:
        """Find the queries that would get the same scores, to rank one of each."""
        judge = ranker.judge
        keys = [judge.group_of_query, Distinct.from_matrix(ranker.queries).of_row]
        if judge.own_columns[0] >= 0:  # what a query leaves out matters too
            keys.append(Distinct.from_matrix(gallery).of_row)
        # In this order, neighbours share their relevance.
        order = np.lexsort(keys[::-1])
        is_new = np.diff(np.column_stack(keys)[order], axis=0, prepend=-1).any(axis=1)
        distinct_of_query = np.empty_like(order)
        distinct_of_query[order] = is_new.cumsum() - 1
        return cls(ranker, order[is_new], distinct_of_query, quiet)

    @property
    def blocks(self) -> list[slice]:
        """Slices of the distinct queries, each ranked at once."""
        step = self.ranker.block_size
        return [slice(start, start + step) for start in range(0, len(self.distinct), step)]

    def measure(self, blocks: Sequence[slice]) -> BlockScores:
        """Return the scores of some of `blocks`. Any process may do any of them."""
        parts = map_blocks(self.ranker.measure, [self.distinct[block] for block in blocks])
        return BlockScores.joined(parts if self.quiet else track(parts, "ranking", len(blocks)))

    def scores(self, parts: Iterable[BlockScores] | None = None) -> QueryScores:
        """Return each query's scores. `parts` are those of all blocks, if measured elsewhere."""
        whole = self.measure(self.blocks) if parts is None else BlockScores.joined(parts)
        if not whole.has_relevant.any():
            raise self.ranker.judge.nothing_relevant()
        return {name: values[self.distinct_of_query] for name, values in whole.scores.items()}


@dataclass(frozen=True, eq=False)
class NumpyRanker:
    """Ranks in NumPy: a small gallery, any in double precision, and any under `pair`."""

    measurement: Measurement
    judge: Judge
    queries: Matrix
    product: BlasProduct

    @classmethod
    def from_embeddings(
        cls, embeddings: ScaledEmbeddings, judge: Judge, measurement: Measurement
    ) -> NumpyRanker:
        product = BlasProduct.from_gallery(
            embeddings.gallery, embeddings.gallery_scale, judge.order
        )
        return cls(measurement, judge, embeddings.queries, product)

    @property
    def block_size(self) -> int:
        # BLAS needs many queries to be worth reading long rows for.
        size, dimensions = self.judge.gallery_size, self.queries.shape[1]
        return max(1, CACHED_SCORES // 8 // size, min(dimensions, MOST_SCORES // size))

    def measure(self, queries: Indices) -> BlockScores:
        judgements, metrics = self.judge.judge(queries), self.measurement.per_query()
        scores = single_precision_order(self.product.scores(self.queries[queries]))
        ties = locate_ties(scores, judgements, metrics)
        return Expectations(ties, judgements.counts(), self.measurement).block_scores()


@dataclass(frozen=True, eq=False)
class CompiledRanker:
    """Follows the whole list in compiled loops, and sorts only the items that lead it."""

    measurement: Measurement
    judge: Judge
    queries: Matrix
    panels: Panels
    gallery: Gallery

    @classmethod
    def from_embeddings(
        cls, embeddings: ScaledEmbeddings, judge: Judge, measurement: Measurement
    ) -> CompiledRanker:
        from scsl_cli.retrieval.compiled.kernel import Gallery
        from scsl_cli.retrieval.compiled.product import Panels

        # Rows without a copy come first, in the order of their columns.
        distinct = Distinct.from_matrix(embeddings.gallery)
        by_column = distinct.of_row[judge.order]
        last_columns = np.empty_like(distinct.counts)
        last_columns[by_column] = np.arange(len(by_column))
        order = np.lexsort([last_columns, distinct.counts])
        rows = distinct.examples[order]
        panels = Panels.from_gallery(embeddings.gallery[rows], embeddings.gallery_scale[rows])
        gallery = Gallery.from_columns(judge.group_starts, np.argsort(order)[by_column])
        return cls(measurement, judge, embeddings.queries, panels, gallery)

    @property
    def block_size(self) -> int:
        most = 48 * CACHED_SCORES // self.judge.gallery_size
        per_thread = -(-len(self.queries) // thread_count())  # so that few queries use every core
        return int(np.clip(min(most, per_thread), 128, 2048))

    def measure(self, queries: Indices) -> BlockScores:
        from scsl_cli.retrieval.compiled.kernel import WholeLists
        from scsl_cli.retrieval.compiled.product import multiply

        metrics = self.measurement.per_query()
        # MAP@K is the full MAP where K takes in the whole gallery.
        uncut = [m for m in metrics if m.kind == "map" and m.depth >= self.judge.gallery_size]
        leading = [m for m in metrics if not m.needs_whole_list and m not in uncut]
        judgements, size = self.judge.judge(queries), len(self.gallery.copies)
        counts = judgements.counts()
        lists = WholeLists(self.gallery, with_curve=bool(self.measurement.interpolated))
        # Long rows need more reuse of the gallery than the cache would allow.
        step = max(CACHED_SCORES // size, min(self.queries.shape[1], 128))
        if leading:  # and NumPy's calls need more queries to repay their cost
            step = max(step, MOST_SCORES // 2 // self.judge.gallery_size)
        buffer = self.panels.buffer(min(step, len(queries)))
        parts = []
        for start in range(0, len(queries), len(buffer)):
            part = slice(start, start + len(buffer))
            rows, judged = self.queries[queries[part]], judgements.select(part)
            multiply(rows, self.panels, buffer)
            found = {}
            if len(leading) < len(metrics):
                precisions, found[CURVE] = lists.measure(buffer, judged)
                is_full = self.measurement.ap == "full"
                found["map"] = precisions if is_full else found[CURVE].mean(axis=1)
                found |= dict.fromkeys(map(str, uncut), precisions)
            if leading:
                ties = locate_ties(self._by_column(buffer[: len(rows), :size]), judged, leading)
                found |= Expectations(ties, counts[part], self.measurement).scores(leading)
            wanted = {name: found[name] for name in map(str, metrics)}
            parts.append(BlockScores.from_counts(wanted, counts[part]))
        return BlockScores.joined(parts)

    def _by_column(self, scores: Matrix) -> Matrix:
        if scores.shape[1] == self.judge.gallery_size:
            return scores
        return scores.take(self.gallery.row_of_column, axis=1)
