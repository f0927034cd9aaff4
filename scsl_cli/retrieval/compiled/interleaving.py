"""Where one query's relevant and other items fall among each other, without sorting either.

The rows that hold an item of the rarer kind are *marked*. Their scores go into buckets, and each
other score is looked up among them. Equal rows are scored once, and count as often as they occur.
Indices are unsigned throughout: numba then skips its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled_within
from scsl_cli.retrieval.compiled.buckets import CROWDED, Buckets, spread
from scsl_cli.retrieval.compiled.lanes import WINDOW, count_in_window

MOST_BUCKETS = 1 << 21  # float32 must hold a position exactly
CACHED_BUCKETS = 6000  # their counters fit in the nearest cache


class DividedRows(NamedTuple):
    """The gallery's distinct rows, as one set of labels divides them."""

    copies: Array
    singles: int  # the first so many have one copy
    rare_copies: Array  # those of the rarer kind
    marked: Array
    is_sparse: bool  # whether few are marked
    unmarked_singles: Array  # not listed if few are marked


class Interleaving(NamedTuple):
    """How the two kinds of item alternate in one query's ranking: an entry a mark, best first.

    A mark stands for one item of the rarer kind. The last three arrays are set at the first mark of
    a tie with other items, and are 0 elsewhere.
    """

    gap: Array  # items of the common kind between the mark before and this one
    tied_marks: Array
    tied_common: Array
    tied_rare: Array  # beyond the marks


@compiled_within
def interleave(scores: Array, rows: DividedRows, counts: Interleaving, scratch: Array) -> None:
    """Add the items to `counts`, which start at 0. `scratch` is three arrays like `rows.copies`."""
    buckets = spread(scores, rows.marked, bucket_count(rows), scratch[0])
    singles = rows.unmarked_singles
    if rows.is_sparse:
        singles = _count_unopposed(rows.singles, buckets, counts.gap, scratch[1])
    left = _count_untied(scores, singles, buckets, counts.gap, scratch[2])
    for row in range(rows.singles, len(scores)):
        scratch[2, left] = row
        left += 1
    _count_any(scores, scratch[2, :left], rows, buckets, counts)


@compiled_within
def bucket_count(rows: DividedRows) -> int:
    """Return how many buckets to spread the marks over."""
    count = len(rows.marked)
    if rows.is_sparse:  # then many more buckets leave most rows with nothing to be compared with
        count = min(16 * count, CACHED_BUCKETS + 2 * count, len(rows.copies) // 3)
    return min(count, MOST_BUCKETS)


@compiled_within
def _count_unopposed(singles: int, buckets: Buckets, gap: Array, others: Array) -> Array:
    """Count the single rows whose bucket holds no mark, and return the other single rows."""
    of_row, starts, _ = buckets
    tally = np.empty(len(starts) - 1, np.uint32)
    for bucket in range(uint64(len(tally))):  # the top bit says that the bucket holds a mark
        tally[bucket] = uint32(starts[bucket + uint64(1)] != starts[bucket]) << uint32(31)
    count = uint64(0)
    for row in range(uint64(singles)):
        bucket = of_row[row]
        counter = tally[bucket]
        tally[bucket] = counter + uint32(1)
        others[count] = row
        count += uint64(counter >> uint32(31))
    run = uint32(0)
    for bucket in range(uint64(len(tally))):
        unopposed = uint32((tally[bucket] >> uint32(31)) - uint32(1))  # all bits, or none
        run = uint32(run + (tally[bucket] & unopposed))
        gap[starts[bucket]] = run
        run = uint32(run & unopposed)
    return others[:count]


@compiled_within
def _count_untied(scores: Array, singles: Array, buckets: Buckets, gap: Array, left: Array) -> int:
    """Count the single rows that one window settles, and list the others in `left`.

    Returns how many those are. No bucket needs sorting: a row's position is the count of the marks
    above it. A window may run past its bucket, because what follows is lower.
    """
    of_row, starts, marks = buckets
    windows, of_nan = np.empty(len(starts) - 1, np.uint32), uint32(len(marks) - WINDOW)
    for bucket in range(uint64(len(windows))):
        start, stop = starts[bucket], starts[bucket + uint64(1)]
        windows[bucket] = start if uint32(stop - start) <= uint32(WINDOW) else of_nan
    marks_above, count = np.empty(len(singles), np.uint32), uint64(0)
    for index in range(uint64(len(singles))):
        row = singles[index]
        start = windows[of_row[row]]
        above, equal = count_in_window(marks, start, scores[row])
        marks_above[index] = start + above
        if equal:
            marks_above[index] = len(gap) - 1  # which nothing reads
            left[count] = row
            count += uint64(1)
    for index in range(uint64(len(singles))):  # apart, the lookups need not wait for these writes
        gap[marks_above[index]] += 1
    return int64(count)


@compiled_within
def _count_any(
    scores: Array, wanted: Array, rows: DividedRows, buckets: Buckets, counts: Interleaving
) -> None:
    """Count rows that tie with a mark, fall in a full bucket, or have copies."""
    of_row, starts, marks = buckets
    gap, tied_marks, tied_common, tied_rare = counts
    copies, rare_copies = rows.copies, rows.rare_copies
    for row in wanted:
        bucket, score = uint64(of_row[row]), scores[row]
        start, stop = uint64(starts[bucket]), uint64(starts[bucket + uint64(1)])
        above, equal = count_in_window(marks, start, score)
        size, window = stop - start, start + uint64(WINDOW)
        if size > uint64(CROWDED) and marks[start] == marks[stop - uint64(1)]:  # all are equal
            above, equal = size * uint64(above > 0), size * uint64(equal > 0)
            window = stop
        while window < stop:
            more_above, more_equal = count_in_window(marks, window, score)
            above, equal, window = above + more_above, equal + more_equal, window + uint64(WINDOW)
        above += start
        if equal:
            tied_marks[above] = equal
            tied_common[above] += copies[row] - rare_copies[row]
            tied_rare[above] += max(int64(rare_copies[row]) - 1, 0)
        else:
            gap[above] += copies[row]


@compiled_within
def leave_out(
    own_score: float, is_rare: bool, scores: Array, rows: DividedRows, counts: Interleaving
) -> None:
    """Take one item with this score out of `counts` again."""
    above, equal = 0, 0
    for row in rows.marked:
        above += scores[row] > own_score
        equal += scores[row] == own_score
    if not equal:
        counts.gap[above] -= 1
        return
    counts.tied_marks[above] = equal
    tied = counts.tied_rare if is_rare else counts.tied_common
    tied[above] -= 1
