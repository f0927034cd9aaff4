"""Where one query's irrelevant items fall among its relevant ones.

Every metric follows from three counts for each relevant item p, taken best first:

    gap[p]    irrelevant items below relevant item p - 1 and above p
    tied[p]   irrelevant items that tie with p, if p is the first of its score; else 0
    hits[p]   relevant items in that tie; set only where tied[p] > 0

Ties among relevant items alone change no metric, so they are not recorded.
Indices are unsigned throughout: numba then skips its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled
from scsl_cli.retrieval.buckets import (
    EXTRA_BUCKETS,
    Scratch,
    assign_buckets,
    fill_buckets,
    subdivide_buckets,
)
from scsl_cli.retrieval.keys import DIGITS, key_of, radix_sort
from scsl_cli.retrieval.lanes import LANES, count_in_window

FEWEST_BUCKETS = 2048
SPARSE = 10


class Places(NamedTuple):
    gap: Array
    tied: Array
    hits: Array


def allocate(size: int) -> tuple[Places, Scratch]:
    length = max(size, FEWEST_BUCKETS, 3 * DIGITS) + 4 * EXTRA_BUCKETS
    buffers = [np.empty(length, np.uint32) for _ in range(8)]
    return Places(*buffers[:3]), Scratch(*buffers[3:])


@compiled
def place(scores: Array, relevant: int, places: Places, scratch: Scratch) -> None:
    """Fill `places` from float32 scores in (-2, 2) whose first `relevant` are the relevant ones.

    The other scores may be overwritten.
    """
    places.gap[: relevant + 1] = 0
    places.tied[: relevant + 1] = 0
    # Spread the relevant scores over buckets, and look each irrelevant score up. With few
    # relevant items, many more buckets than items leave most lookups with nothing to compare.
    is_sparse = relevant * SPARSE < len(scores)
    count = min(16 * relevant, len(scores) // 3) if is_sparse else relevant // 2
    count = max(count, FEWEST_BUCKETS)
    assign_buckets(scores, relevant, count, scratch.keys)
    if not fill_buckets(scores, relevant, count, scratch):
        if _place_among_ties(scores, relevant, places, scratch):
            return
        count = subdivide_buckets(scores, relevant, count, scratch)
        if not fill_buckets(scores, relevant, count, scratch):
            _place_by_sorting(scores, relevant, places, scratch)
            return
    stop = _place_unopposed(scores, relevant, count, places, scratch) if is_sparse else len(scores)
    _place_by_windows(scores[:stop], relevant, places, scratch)


@compiled
def _place_unopposed(
    scores: Array, relevant: int, count: int, places: Places, scratch: Scratch
) -> int:
    """Place the items whose bucket holds no relevant one. The rest move up; returns their end."""
    buckets, _, starts, tally, picked = scratch
    used, one = uint64(count + EXTRA_BUCKETS - 1), uint64(1)
    for bucket in range(used):  # the top bit says that the bucket is opposed
        tally[bucket] = uint32(starts[bucket + one] != starts[bucket]) << uint32(31)
    kept = uint64(relevant)
    for i in range(uint64(relevant), uint64(len(scores))):
        counter = tally[buckets[i]]
        tally[buckets[i]] = counter + uint32(1)
        picked[kept] = i
        kept += uint64(counter >> uint32(31))
    for i in range(uint64(relevant), kept):
        buckets[i], scores[i] = buckets[picked[i]], scores[picked[i]]
    run = uint32(0)
    for bucket in range(used):
        unopposed = uint32((tally[bucket] >> uint32(31)) - uint32(1))  # all bits, or none
        run = uint32(run + (tally[bucket] & unopposed))
        places.gap[starts[bucket]] = run
        run = uint32(run & unopposed)
    return int64(kept)


@compiled
def _place_by_windows(scores: Array, relevant: int, places: Places, scratch: Scratch) -> None:
    """No bucket needs sorting: an item's place is the count of the scores above it."""
    gap, tied, hits = places
    buckets, spread, starts = scratch.keys, scratch.spare.view(np.float32), scratch.starts
    for i in range(uint64(relevant), uint64(len(scores))):
        # A window may run past its bucket: what follows is lower, so it is not counted.
        start, stop = uint64(starts[buckets[i]]), uint64(starts[uint64(buckets[i]) + uint64(1)])
        above, equal = count_in_window(spread, start, scores[i])
        above += start
        while start + uint64(LANES) < stop:
            start += uint64(LANES)
            more_above, more_equal = count_in_window(spread, start, scores[i])
            above, equal = above + more_above, equal + more_equal
        if equal:
            tied[above] += uint32(1)
            hits[above] = equal
            above = uint64(relevant)  # a gap that nothing reads
        buckets[i] = above
    for i in range(uint64(relevant), uint64(len(scores))):  # apart, the lookups need not wait
        gap[buckets[i]] += uint32(1)


@compiled
def _place_among_ties(scores: Array, relevant: int, places: Places, scratch: Scratch) -> bool:
    """For hash codes and the like. Gives up unless each bucket holds one relevant score."""
    gap, tied, hits = places
    buckets, only, ends = scratch.keys, scratch.spare.view(np.float32), scratch.starts
    for i in range(uint64(relevant)):
        only[buckets[i]] = scores[i]
    for i in range(uint64(relevant)):
        if only[buckets[i]] != scores[i]:
            return False
    for i in range(uint64(relevant), uint64(len(scores))):
        bucket = buckets[i]
        start, stop = ends[uint64(bucket) - uint64(1)] if bucket else uint32(0), ends[bucket]
        if start != stop and scores[i] == only[bucket]:
            tied[start] += uint32(1)
            hits[start] = stop - start
        else:
            gap[start if scores[i] > only[bucket] else stop] += uint32(1)
    return True


@compiled
def _place_by_sorting(scores: Array, relevant: int, places: Places, scratch: Scratch) -> None:
    """Takes the same time however the scores are spread."""
    size, bits = len(scores), scores.view(np.uint32)
    for i in range(uint64(size)):
        scratch.keys[i] = key_of(bits[i]) | uint32(i < uint64(relevant))
    keys = radix_sort(scratch.keys[:size], scratch.spare[:size], scratch.starts)

    gap, tied, hits = places
    found, run, previous = uint64(0), uint32(0), uint32(0xFFFFFFFF)
    for i in range(uint64(size)):
        key = keys[i]
        gap[found] = run
        if key ^ previous == 1:  # irrelevant items precede the relevant ones they tie with
            tied[found] = _run_length(keys, i - uint64(1), -1)
            hits[found] = _run_length(keys, i, 1)
            gap[found] = run - tied[found]
        is_relevant = uint32(key & uint32(1))
        found += is_relevant
        run = uint32((run + uint32(1)) & (is_relevant - uint32(1)))
        previous = key


@compiled
def _run_length(keys: Array, start: int, direction: int) -> int:
    end = int64(start)
    while 0 <= end < len(keys) and keys[end] == keys[start]:
        end += direction
    return abs(end - int64(start))
