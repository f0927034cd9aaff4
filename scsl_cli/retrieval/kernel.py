"""The compiled loop over one block of queries."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled
from scsl_cli.retrieval.buckets import Scratch
from scsl_cli.retrieval.expectations import (
    RECALL_LEVELS,
    average_precision,
    average_precision_at,
    hits_at,
    interpolated_precisions,
    ndcg_at,
)
from scsl_cli.retrieval.placing import AMONG_TIES, Places, place

MAP_AT, PRECISION_AT, RECALL_AT, NDCG_AT = range(4)
# A query's figures are its AP, then the precision-recall curve, then one per cut-off metric.
CURVE_COLUMNS = slice(1, 1 + RECALL_LEVELS)
RETRY = 32


class Gallery(NamedTuple):
    """Its items stand grouped by label set, so the relevant ones come in runs."""

    set_starts: Array
    reciprocals: Array


class Extras(NamedTuple):
    """The metrics beyond AP. Passing None instead spares their compilation."""

    curve: bool
    kinds: Array
    depths: Array
    divisor: int


@compiled
def measure_block(
    products: Array,
    grades: Array,
    grades_of_query: Array,
    own_items: Array,
    gallery: Gallery,
    extras: Extras | None,
    places: Places,
    scratch: Scratch,
    figures: Array,
) -> None:
    """Fill `figures`, but for queries with no relevant item.

    `grades[grades_of_query[q], s]` is above 0 where label set s is relevant to query q.
    `own_items[q]` is the query's own place in the gallery, to leave out, or -1.
    """
    size = gallery.set_starts[-1]
    scores, gains = np.empty(size, np.float32), np.empty(size, np.uint8)
    arranged, edges, way = -1, np.empty(0, np.int64), AMONG_TIES
    for query in range(len(figures)):
        if grades_of_query[query] != arranged:
            arranged = grades_of_query[query]
            edges = _run_edges(grades[arranged], gallery.set_starts)
        relevant = _relevant_first(products[query], edges, scores)
        if extras is not None:
            _relevant_gains(grades[arranged], gallery.set_starts, gains)
        start = 0
        if relevant and own_items[query] >= 0:  # then it is relevant to itself
            own, start = _place_among_relevant(own_items[query], edges), 1
            scores[own], gains[own] = scores[0], gains[0]
        if relevant == start:
            continue
        if query % RETRY == 0:  # queries tend to be alike, so a way that failed waits a while
            way = AMONG_TIES
        way = place(scores[start:], relevant - start, way, places, scratch)
        figures[query, 0] = average_precision(places, relevant - start, gallery.reciprocals)
        if extras is not None:
            found = slice(start, relevant)
            _measure_extras(places, scores[found], gains[found], extras, figures[query])


@compiled
def _run_edges(grades: Array, set_starts: Array) -> Array:
    """Where runs of irrelevant and of relevant items start, in turn; then the gallery's end."""
    edges, count = np.zeros(len(grades) + 2, np.int64), 1
    for label_set in range(len(grades)):
        edges[count] = set_starts[label_set]
        count += (grades[label_set] > 0) == (count % 2 == 1)
    edges[count] = set_starts[-1]
    return edges[: count + 1]


@compiled
def _relevant_first(products: Array, edges: Array, scores: Array) -> int:
    front, back = 0, len(scores)
    for run in range(len(edges) - 1):
        source, length = uint64(edges[run]), edges[run + 1] - edges[run]
        if run % 2:
            target, front = uint64(front), front + length
        else:
            back -= length
            target = uint64(back)
        for i in range(uint64(length)):
            scores[target + i] = products[source + i]
    return front


@compiled
def _relevant_gains(grades: Array, set_starts: Array, gains: Array) -> None:
    front = 0
    for label_set in np.flatnonzero(grades):
        length = set_starts[label_set + 1] - set_starts[label_set]
        gains[front : front + length] = grades[label_set]
        front += length


@compiled
def _place_among_relevant(item: int, edges: Array) -> int:
    before = 0
    for run in range(1, len(edges) - 1, 2):
        before += min(edges[run + 1], item) - min(edges[run], item)
    return before


@compiled
def _measure_extras(
    places: Places, scores: Array, gains: Array, extras: Extras, figures: Array
) -> None:
    relevant = len(scores)
    if extras.curve:
        interpolated_precisions(places, relevant, figures[1 : 1 + RECALL_LEVELS])
    for index in range(len(extras.kinds)):
        kind, depth = extras.kinds[index], extras.depths[index]
        if kind == MAP_AT:
            value = average_precision_at(places, relevant, depth, extras.divisor)
        elif kind == NDCG_AT:
            value = ndcg_at(places, scores, gains, depth)
        else:
            value = hits_at(places, relevant, depth) / (relevant if kind == RECALL_AT else depth)
        figures[1 + RECALL_LEVELS + index] = value
