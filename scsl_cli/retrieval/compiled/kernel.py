"""Average precision and interpolated precision over the whole list, for a large gallery."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from scsl_cli.common.arrays import Array, Indices, Matrix, Vector
from scsl_cli.common.compiling import compiled, compiled_within
from scsl_cli.retrieval.compiled.interleaving import (
    DividedRows,
    Interleaving,
    interleave,
    leave_out,
)
from scsl_cli.retrieval.metrics import RECALL_LEVELS
from scsl_cli.retrieval.truth import Judgements

SPARSE = 10  # rows for each item of the rarer kind


class Gallery(NamedTuple):
    """The gallery's columns, group after group, and the distinct rows that they hold."""

    group_starts: Array
    row_of_column: Array
    copies: Array  # of each row, fewest first
    singles: int  # the rows with one copy
    harmonic: Array  # 1 + 1/2 + ... + 1/rank

    @classmethod
    def from_columns(cls, group_starts: Indices, row_of_column: Indices) -> "Gallery":
        copies = np.bincount(row_of_column).astype(np.uint32)
        harmonic = np.append(0, np.cumsum(1 / np.arange(1, len(row_of_column) + 2)))
        starts, rows = group_starts.astype(np.uint32), row_of_column.astype(np.uint32)
        return cls(starts, rows, copies, int(np.sum(copies == 1)), harmonic)


class Division(NamedTuple):
    """The gallery as the queries of one group divide it, and how many items are relevant."""

    group: int
    rows: DividedRows
    relevant: int


class WholeLists:
    """Measures whole rankings, for one block of queries after another, on one thread."""

    def __init__(self, gallery: Gallery, with_curve: bool) -> None:
        self._gallery, self._with_curve = gallery, with_curve
        size = len(gallery.copies)
        self._counts = Interleaving(*np.zeros((4, size + 2), np.int32))
        self._scratch = np.empty((3, size + 1), np.uint32)
        self._division: Division | None = None

    def measure(self, scores: Matrix, judgements: Judgements) -> tuple[Vector, Matrix]:
        """Return each query's average precision and, if asked for, its interpolated precisions."""
        count = len(judgements.of_query)
        precisions, curves = np.zeros(count), np.zeros((count, RECALL_LEVELS))
        self._division = _measure(
            scores,
            judgements.grades,
            judgements.of_query,
            judgements.own_columns,
            self._gallery,
            self._division or _divide(judgements.grades, judgements.of_query[0], self._gallery),
            self._counts,
            self._scratch,
            precisions,
            curves if self._with_curve else None,
        )
        return precisions, curves


@compiled_within
def _is_most(relevant: int, gallery: Gallery) -> bool:
    """Return whether the relevant items are the common kind. The rarer kind always has an item."""
    return len(gallery.row_of_column) < 2 * relevant < 2 * len(gallery.row_of_column)


@compiled
def _divide(grades_by_group: Array, of_queries: int, gallery: Gallery) -> Division:
    """Divide the rows by the grades that one group of queries gives the gallery's groups."""
    grades = grades_by_group[of_queries]
    starts, row_of_column, copies, singles, _ = gallery
    relevant = 0
    for group in range(uint64(len(grades))):
        relevant += (grades[group] > 0) * int64(starts[group + uint64(1)] - starts[group])
    most_are_relevant = _is_most(relevant, gallery)
    rare = len(row_of_column) - relevant if most_are_relevant else relevant
    is_sparse = rare * SPARSE < len(copies)

    rare_copies = np.zeros(len(copies), np.uint32)
    marked, marks = np.empty(rare, np.uint32), uint64(0)
    unmarked, unmarked_count = np.empty(singles, np.uint32), uint64(0)
    for group in range(uint64(len(grades))):
        columns = range(starts[group], starts[group + uint64(1)])
        if (grades[group] > 0) != most_are_relevant:
            for column in columns:
                row = row_of_column[column]
                if not rare_copies[row]:
                    marked[marks] = row
                    marks += uint64(1)
                rare_copies[row] += uint32(1)
        elif not is_sparse:
            for column in columns:
                if row_of_column[column] < singles:
                    unmarked[unmarked_count] = row_of_column[column]
                    unmarked_count += uint64(1)
    rows = DividedRows(
        copies, singles, rare_copies, marked[:marks], is_sparse, unmarked[:unmarked_count]
    )
    return Division(of_queries, rows, relevant)


@compiled
def _measure(
    scores: Array,
    grades: Array,
    groups: Array,
    own_columns: Array,
    gallery: Gallery,
    division: Division,
    counts: Interleaving,
    scratch: Array,
    precisions: Array,
    curves: Array | None,
) -> Division:
    """Fill in the queries' precisions and curves, and return the last one's division.

    A query that has any relevant item is relevant to itself.
    """
    for query in range(len(precisions)):
        if groups[query] != division.group:
            division = _divide(grades, groups[query], gallery)
        _, rows, relevant = division
        most_are_relevant = _is_most(relevant, gallery)
        relevant -= own_columns[query] >= 0
        if relevant <= 0:
            continue
        own_scores = scores[query, : len(rows.copies)]
        interleave(own_scores, rows, counts, scratch)
        if own_columns[query] >= 0:
            own_score = own_scores[gallery.row_of_column[own_columns[query]]]
            leave_out(own_score, not most_are_relevant, own_scores, rows, counts)
        walk = counts, len(rows.marked), most_are_relevant, relevant, gallery.harmonic
        if curves is None:
            precisions[query] = _walk(*walk, None)
        else:
            precisions[query] = _walk(*walk, curves[query])
    return division


@compiled_within
def _walk(
    counts: Interleaving,
    marks: int,
    most_are_relevant: bool,
    relevant: int,
    harmonic: Array,
    curve: Array | None,
) -> float:
    """Return the average precision, as `ties` defines it, and set `counts` to 0 again."""
    gap, tied_marks, tied_common, tied_rare = counts
    total, ahead, found, mark = 0.0, 0, 0, uint64(0)
    while True:
        run = int64(gap[mark])
        if most_are_relevant:
            reciprocals = harmonic[uint64(ahead + run)] - harmonic[uint64(ahead)]
            total += run - (ahead - found) * reciprocals
            if curve is not None:
                _offer(curve, relevant, ahead, found, run, run)
            found += run
        ahead += run
        if mark == uint64(marks):
            break

        size, hits, step = 1, 1 - most_are_relevant, int64(tied_marks[mark])
        if step:
            common, rare = int64(tied_common[mark]), step + tied_rare[mark]
            tied_marks[mark] = tied_common[mark] = tied_rare[mark] = 0
            size, hits = common + rare, common if most_are_relevant else rare
            reciprocals = harmonic[uint64(ahead + size)] - harmonic[uint64(ahead)]
            companions = (hits - 1) / max(size - 1, 1)
            sums = (found + 1) * reciprocals + companions * (size - (ahead + 1) * reciprocals)
            total += hits / max(size, 1) * sums
            mark += uint64(step - 1)
        elif hits:
            total += (found + 1) / (ahead + 1)
        if curve is not None:
            _offer(curve, relevant, ahead, found, size, hits)
        ahead, found, mark = ahead + size, found + hits, mark + uint64(1)
    gap[: marks + 1] = 0
    return total / relevant


@compiled_within
def _offer(curve: Array, relevant: int, ahead: int, found: int, size: int, hits: int) -> None:
    """Raise each level of recall to the best precision at which a tie's hits reach it."""
    if not hits:
        return
    steps, spacing = RECALL_LEVELS - 1, (size + 1) / (hits + 1)
    first = (found + 1) / (ahead + spacing)
    last = (found + hits) / (ahead + hits * spacing)
    level = 0
    while level <= steps and (found + hits) * steps >= level * relevant:
        best = max(first, last)
        if (found + 1) * steps < level * relevant:  # the first hit falls short of this level
            hit = (level * relevant + steps - 1) // steps - found
            best = max((found + hit) / (ahead + hit * spacing), last)
        curve[level] = max(curve[level], best)
        level += 1
