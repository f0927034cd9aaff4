"""One query's metrics, each the mean over all orders of tied items (McSherry and Najork, 2008).

`places` is described in `placing`. Precision at a recall level is the exception: it puts each
relevant item at its expected rank, because a maximum has no simple mean.
"""

from math import exp, lgamma, log2

import numpy as np
from numba import int64, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled, compiled_sum
from scsl_cli.retrieval.placing import Places

RECALL_LEVELS = 11
BY_HITS, BY_MIN, BY_RELEVANT = range(3)


@compiled
def average_precision(places: Places, relevant: int, reciprocals: Array) -> float:
    gap, tied, hits = places
    total, found, rank = 0.0, uint64(0), uint64(0)
    while found < uint64(relevant):
        rank += gap[found]
        if tied[found]:
            size = uint64(tied[found] + hits[found])
            total += _tie_precisions(rank, found, size, hits[found], size)
            rank, found = rank + size, found + hits[found]
        else:
            rank, found = rank + uint64(1), found + uint64(1)
            total += int64(found) * reciprocals[rank]
    return total / relevant


@compiled_sum
def _tie_precisions(rank: float, found: float, size: float, hits: float, slots: float) -> float:
    """The expected sum of precisions at the hits in a tie's first `slots` places."""
    companions = (hits - 1.0) / (size - 1.0) if size > 1 else 0.0
    total = 0.0
    for slot in range(int64(slots)):
        total += (found + 1.0 + slot * companions) / (rank + 1.0 + slot)
    return total * hits / size


@compiled
def _walk_to(places: Places, relevant: int, depth: int) -> tuple[float, int, int, int, int]:
    """Sum precisions over the ties that end by `depth`. Also gives the items and hits before the
    tie that `depth` cuts, and its size and hits; the size is 0 if no tie is cut."""
    total, found, rank = 0.0, 0, 0
    while found < relevant:
        rank += int64(places.gap[found])
        hits = int64(places.hits[found]) if places.tied[found] else 1
        size = hits + int64(places.tied[found])
        if rank >= depth:
            break
        if rank + size > depth:
            return total, rank, found, size, hits
        total += _tie_precisions(rank, found, size, hits, size)
        rank, found = rank + size, found + hits
    return total, rank, found, 0, 0


@compiled
def hits_at(places: Places, relevant: int, depth: int) -> float:
    _, rank, found, size, hits = _walk_to(places, relevant, depth)
    return found + ((depth - rank) * hits / size if size else 0.0)


@compiled
def average_precision_at(places: Places, relevant: int, depth: int, divisor: int) -> float:
    total, rank, found, size, hits = _walk_to(places, relevant, depth)
    slots = depth - rank
    if divisor != BY_HITS:
        total += _tie_precisions(rank, found, size, hits, slots) if size else 0.0
        return total / (min(depth, relevant) if divisor == BY_MIN else relevant)
    if not size:
        return total / max(found, 1)
    # The divisor is random too: the hits that make the cut are hypergeometric.
    lone = _tie_precisions(rank, found, slots, 1, slots)
    paired = _tie_precisions(rank, found, slots, 2, slots) / 2 - lone if slots > 1 else 0.0
    expected = 0.0
    for drawn in range(max(0, slots - size + hits), min(slots, hits) + 1):
        ways = _log_choose(hits, drawn) + _log_choose(size - hits, slots - drawn)
        precisions = total + drawn * (lone + (drawn - 1) * paired)
        expected += exp(ways - _log_choose(size, slots)) * precisions / max(found + drawn, 1)
    return expected


@compiled
def _log_choose(total: int, chosen: int) -> float:
    return lgamma(total + 1.0) - lgamma(chosen + 1.0) - lgamma(total - chosen + 1.0)


@compiled
def interpolated_precisions(places: Places, relevant: int, curve: Array) -> None:
    """The best precision at or beyond recall 0, 0.1, ..., 1."""
    curve[:] = 0
    found, rank, level = 0, 0, 0
    while found < relevant:
        rank += int64(places.gap[found])
        hits = int64(places.hits[found]) if places.tied[found] else 1
        size = hits + int64(places.tied[found])
        spacing = (size + 1) / (hits + 1) if size > 1 else 1.0
        for hit in range(1, hits + 1):
            while (found + hit) * (RECALL_LEVELS - 1) >= (level + 1) * relevant:
                level += 1
            curve[level] = max(curve[level], (found + hit) / (rank + hit * spacing))
        rank, found = rank + size, found + hits
    for level in range(RECALL_LEVELS - 2, -1, -1):
        curve[level] = max(curve[level], curve[level + 1])


@compiled
def ndcg_at(places: Places, scores: Array, grades: Array, depth: int) -> float:
    """`scores` and `grades` are those of the relevant items. The gain is the grade itself."""
    cut = len(scores) - min(depth, len(scores))
    leading = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    leading = leading[np.argsort(-scores[leading], kind="mergesort")]
    gained, found, rank = 0.0, 0, 0
    while found < len(leading):
        rank += int64(places.gap[found])
        end, gain = found, 0.0
        while end < len(leading) and scores[leading[end]] == scores[leading[found]]:
            end, gain = end + 1, gain + grades[leading[end]]
        size = end - found + int64(places.tied[found])
        gained += gain / size * _discounts(rank, min(rank + size, depth))
        rank, found = rank + size, end

    ideal, rank = 0.0, 0
    counts = np.bincount(grades)
    for grade in range(len(counts) - 1, 0, -1):
        ideal += grade * _discounts(rank, min(rank + counts[grade], depth))
        rank += counts[grade]
    return gained / ideal


@compiled
def _discounts(start: int, stop: int) -> float:
    total = 0.0
    for rank in range(start, stop):
        total += 1 / log2(rank + 2)
    return total
