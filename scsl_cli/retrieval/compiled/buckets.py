"""Spreading some of a query's scores, its *marks*, over buckets, best first, so each holds few."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled_within
from scsl_cli.retrieval.compiled.lanes import WINDOW

CROWDED = 8 * WINDOW
MOST_LOAD = 4 * WINDOW  # marks to compare with each score; for more, a split costs less
# Scores below every mark take turns over these buckets: one counter would be a bottleneck.
LOWEST_BUCKETS = 16


class Buckets(NamedTuple):
    """One query's marks, sorted into buckets by their scores.

    Equal scores share a bucket. If a crowded bucket's ends are equal, all its marks are.
    """

    of_row: Array
    starts: Array  # where each bucket starts among the marks; then their end
    marks: Array  # by bucket, in no order within one; then a window of -inf, and one of NaN


@compiled_within
def spread(scores: Array, marked_rows: Array, count: int, of_row: Array) -> Buckets:
    """Sort the marks into about `count` buckets of one width, splitting any in which many crowd."""
    marks = np.empty(len(marked_rows), np.float32)
    for mark in range(uint64(len(marks))):
        marks[mark] = scores[marked_rows[mark]]
    _assign_evenly(scores, marks, count, of_row)
    buckets = _filled(marks, marked_rows, count + 1 + LOWEST_BUCKETS, of_row)
    parts_per_mark = 2 * count // len(marks) + 1
    is_clustered = _is_clustered(buckets)
    while is_clustered or _settle_crowded(buckets) > MOST_LOAD * len(marks):
        buckets = _filled(marks, marked_rows, _split(scores, buckets, parts_per_mark), of_row)
        is_clustered = False  # ties may keep it so
    return buckets


@compiled_within
def _assign_evenly(scores: Array, marks: Array, count: int, of_row: Array) -> None:
    first_key, last_key = _key_range(marks)
    best, worst = _score_of(first_key), _score_of(last_key)
    scale = np.float32(count / max(best - worst, 1e-30))
    for row in range(uint64(len(scores))):
        position = max((best - scores[row]) * scale, np.float32(0))
        position = min(position, np.float32(count + LOWEST_BUCKETS))
        lowest = np.int32(count + 1) + (np.int32(row) & np.int32(LOWEST_BUCKETS - 1))
        of_row[row] = min(np.int32(position), np.int32(lowest))


@compiled_within
def _filled(marks: Array, marked_rows: Array, count: int, of_row: Array) -> Buckets:
    """Fill the buckets by a counting sort, in separate loops so that no read waits for a write."""
    starts, slots = np.zeros(count + 1, np.uint32), np.empty(len(marks), np.uint32)
    for mark in range(uint64(len(marks))):
        slots[mark] = of_row[marked_rows[mark]]
    for mark in range(uint64(len(marks))):
        starts[slots[mark]] += uint32(1)
    total = uint32(0)
    for bucket in range(uint64(count + 1)):
        total = uint32(total + starts[bucket])
        starts[bucket] = total
    for mark in range(uint64(len(marks))):
        bucket = slots[mark]
        slots[mark] = starts[bucket] = starts[bucket] - uint32(1)
    by_bucket = np.empty(len(marks) + 2 * WINDOW, np.float32)
    for mark in range(uint64(len(marks))):
        by_bucket[slots[mark]] = marks[mark]
    by_bucket[-2 * WINDOW : -WINDOW] = -np.inf
    by_bucket[-WINDOW:] = np.nan
    return Buckets(of_row, starts, by_bucket)


@compiled_within
def _is_clustered(buckets: Buckets) -> bool:
    """Return whether so many marks are in buckets longer than a window that a split pays."""
    starts, beyond = buckets.starts, uint32(0)
    for bucket in range(uint64(len(starts) - 1)):
        size = uint32(starts[bucket + uint64(1)] - starts[bucket])
        beyond = uint32(beyond + (size if size > uint32(WINDOW) else uint32(0)))
    return 4 * beyond > starts[-1]


@compiled_within
def _settle_crowded(buckets: Buckets) -> int:
    """Give each crowded bucket of mixed scores unequal ends. Return their summed squared sizes."""
    _, starts, marks = buckets
    fullest, load = uint32(0), 0
    for bucket in range(uint64(len(starts) - 1)):  # this loop vectorises, and the next does not
        fullest = max(fullest, uint32(starts[bucket + uint64(1)] - starts[bucket]))
    if fullest <= CROWDED:
        return load
    for bucket in range(len(starts) - 1):
        start, stop = int64(starts[bucket]), int64(starts[bucket + 1])
        if stop - start <= CROWDED:
            continue
        for mark in range(start + 1, stop):
            if marks[mark] != marks[start]:
                marks[mark], marks[stop - 1] = marks[stop - 1], marks[mark]
                load += (stop - start) ** 2
                break
    return load


@compiled_within
def _split(scores: Array, buckets: Buckets, parts_per_mark: int) -> int:
    """Cut the fuller buckets into parts, and return the new number of buckets.

    The parts are even in keys, which suits both tight clusters and scores of many magnitudes.
    """
    of_row, starts, marks = buckets
    cuts, total = np.zeros((len(starts) - 1, 4), np.uint32), 0
    for bucket in range(len(cuts)):
        start, stop = int64(starts[bucket]), int64(starts[bucket + 1])
        first_key, span, shift = 0, 0, 0
        if (stop - start) * parts_per_mark > 3 * WINDOW:
            first_key, last_key = _key_range(marks[start:stop])
            span = last_key - first_key
            while span >> shift > (stop - start) * parts_per_mark:
                shift += 1
        cuts[bucket, 0], cuts[bucket, 1] = total, first_key
        cuts[bucket, 2], cuts[bucket, 3] = span, shift
        total += (span >> shift) + 1
    bits = scores.view(np.uint32)
    for row in range(uint64(len(scores))):
        bucket = of_row[row]
        offset = min(max(int64(_key_of(bits[row])) - cuts[bucket, 1], 0), cuts[bucket, 2])
        of_row[row] = cuts[bucket, 0] + (offset >> cuts[bucket, 3])
    return total


@compiled_within
def _key_range(scores: Array) -> tuple[int, int]:
    """Return the keys of the best and the worst score. A loop over integers vectorises."""
    bits = scores.view(np.uint32)
    first, last = uint32(0xFFFFFFFF), uint32(0)
    for index in range(uint64(len(bits))):
        first, last = min(first, _key_of(bits[index])), max(last, _key_of(bits[index]))
    return int64(first), int64(last)


@compiled_within
def _key_of(bits: int) -> int:
    """Return a float32's bits as a number that falls as the score rises."""
    middle, size = uint32(1 << 31), uint32(bits & uint32(0x7FFFFFFF))
    return uint32(middle + size if bits >> uint32(31) else middle - size)


@compiled_within
def _score_of(key: int) -> np.float32:
    signed = (1 << 31) - key
    size = np.uint32(abs(signed)).view(np.float32)
    return size if signed >= 0 else -size
