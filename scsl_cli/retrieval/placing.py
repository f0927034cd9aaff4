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
from numba import njit, uint32, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.retrieval.window import WINDOW, count_in_window

compiled = njit(cache=True, nogil=True, error_model="numpy")

FEWEST_BUCKETS = 4096
CROWDED = 6 * WINDOW
DIGIT_BITS = 11
DIGITS = 1 << DIGIT_BITS


class Places(NamedTuple):
    gap: Array
    tied: Array
    hits: Array


class Scratch(NamedTuple):
    keys: Array
    spare: Array
    starts: Array


def allocate(size: int) -> tuple[Places, Scratch]:
    length = max(size, FEWEST_BUCKETS, 3 * DIGITS) + 2 * WINDOW
    buffers = [np.empty(length, np.uint32) for _ in range(6)]
    return Places(*buffers[:3]), Scratch(*buffers[3:])


@compiled
def place(scores: Array, relevant: int, places: Places, scratch: Scratch) -> None:
    """Fill `places` from float32 scores in (-2, 2) whose first `relevant` are the relevant ones."""
    places.gap[: relevant + 1] = 0
    places.tied[: relevant + 1] = 0
    if not _place_by_buckets(scores, relevant, places, scratch):
        _place_by_sorting(scores, relevant, places, scratch)


@compiled
def _place_by_buckets(scores: Array, relevant: int, places: Places, scratch: Scratch) -> bool:
    """Spread the relevant scores over buckets, then look each irrelevant score up. Nothing is
    sorted. Gives up, having placed nothing, where clusters or ties crowd a bucket."""
    buckets, spread, starts = scratch.keys, scratch.spare.view(np.float32), scratch.starts
    count = max(relevant // 2, FEWEST_BUCKETS)
    _assign_buckets(scores, relevant, count, buckets)

    starts[: count + 3] = 0
    for i in range(uint64(relevant)):
        starts[buckets[i]] += uint32(1)
    total, fullest = uint32(0), uint32(0)
    for bucket in range(uint64(count + 3)):
        fullest = max(fullest, starts[bucket])
        total = uint32(total + starts[bucket])
        starts[bucket] = total
    if fullest > CROWDED:
        return False
    for i in range(uint64(relevant)):
        slot = uint32(starts[buckets[i]] - uint32(1))
        starts[buckets[i]] = slot
        spread[slot] = scores[i]
    spread[relevant : relevant + WINDOW] = -np.inf

    gap, tied, hits = places
    for i in range(uint64(relevant), uint64(len(scores))):
        bucket = uint64(buckets[i])
        if bucket > count:  # below every relevant item
            continue
        # A window may run past its bucket: what follows is lower, so it is not counted.
        start, stop = uint64(starts[bucket]), uint64(starts[bucket + uint64(1)])
        above, equal = count_in_window(spread, start, scores[i])
        above += start
        while start + uint64(WINDOW) < stop:
            start += uint64(WINDOW)
            more_above, more_equal = count_in_window(spread, start, scores[i])
            above, equal = above + more_above, equal + more_equal
        if equal:
            tied[above] += uint32(1)
            hits[above] = equal
        else:
            gap[above] += uint32(1)
    return True


@compiled
def _assign_buckets(scores: Array, relevant: int, count: int, buckets: Array) -> None:
    """Evenly over the relevant scores' range, best first; `count` + 1 lies below that range."""
    bits = scores.view(np.uint32)
    first, last = uint32(0xFFFFFFFF), uint32(0)
    for i in range(uint64(relevant)):  # on integer keys, because that loop vectorises
        first, last = min(first, _key(bits[i])), max(last, _key(bits[i]))
    best, worst = _score(first), _score(last)
    scale = np.float32(count / max(best - worst, 1e-30))
    for i in range(uint64(len(scores))):
        position = max((best - scores[i]) * scale, np.float32(0))
        buckets[i] = np.int32(min(position, np.float32(count + 1)))


@compiled
def _key(bits: int) -> int:
    """A float32's bits as an even number that falls as the score rises. Below 2 the exponent's
    top bit is clear, which frees the lowest bit to hold the item's relevance."""
    size = uint32(bits << uint32(1))
    return uint32(uint32(1 << 31) + size if bits >> uint32(31) else uint32(1 << 31) - size)


@compiled
def _score(key: int) -> np.float32:
    signed = ((1 << 31) - np.int64(key)) // 2
    size = np.uint32(abs(signed)).view(np.float32)
    return size if signed >= 0 else -size


@compiled
def _place_by_sorting(scores: Array, relevant: int, places: Places, scratch: Scratch) -> None:
    """Takes the same time however the scores are spread."""
    size, bits = len(scores), scores.view(np.uint32)
    for i in range(uint64(size)):
        scratch.keys[i] = _key(bits[i]) | uint32(i < uint64(relevant))
    keys = _radix_sort(scratch.keys[:size], scratch.spare[:size], scratch.starts)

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
    end = np.int64(start)
    while 0 <= end < len(keys) and keys[end] == keys[start]:
        end += direction
    return abs(end - np.int64(start))


@compiled
def _radix_sort(keys: Array, spare: Array, starts: Array) -> Array:
    """Three counting passes, lowest digit first. Returns whichever buffer ends up sorted."""
    mask, step = uint32(DIGITS - 1), uint32(DIGIT_BITS)
    starts[: 3 * DIGITS] = 0
    low, middle, high = starts[:DIGITS], starts[DIGITS : 2 * DIGITS], starts[2 * DIGITS :]
    for i in range(uint64(len(keys))):
        low[keys[i] & mask] += uint32(1)
        middle[(keys[i] >> step) & mask] += uint32(1)
        high[keys[i] >> (step + step)] += uint32(1)
    for digit in range(3):
        slots, shift = starts[digit * DIGITS : (digit + 1) * DIGITS], uint32(digit * DIGIT_BITS)
        total = uint32(0)
        for value in range(uint64(DIGITS)):
            slots[value], total = total, uint32(total + slots[value])
        for i in range(uint64(len(keys))):
            key = keys[i]
            slot = slots[(key >> shift) & mask]
            slots[(key >> shift) & mask] = slot + uint32(1)
            spare[slot] = key
        keys, spare = spare, keys
    return keys
