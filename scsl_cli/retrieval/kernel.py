"""The compiled loop over one block of queries."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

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
from scsl_cli.retrieval.placing import Places, place

MAP_AT, PRECISION_AT, RECALL_AT, NDCG_AT = range(4)
# A query's figures are its AP, then the precision-recall curve, then one per cut-off metric.
CURVE_COLUMNS = slice(1, 1 + RECALL_LEVELS)


class Gallery(NamedTuple):
    column_of_item: Array
    set_of_item: Array
    scale_of_column: Array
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
    own_columns: Array,
    gallery: Gallery,
    extras: Extras | None,
    places: Places,
    scratch: Scratch,
    figures: Array,
) -> None:
    """Fill `figures`, but for queries with no relevant item.

    `grades[grades_of_query[q], s]` is above 0 where label set s is relevant to query q.
    `own_columns[q]` is the query's own column, to leave out, or -1.
    """
    size = len(gallery.column_of_item)
    columns, gains = np.empty(size, np.uint32), np.empty(size, np.uint8)
    scores = np.empty(size, np.float32)
    arranged, relevant = -1, 0
    for query in range(len(products)):
        if grades_of_query[query] != arranged or own_columns[query] >= 0:
            arranged = grades_of_query[query]
            relevant = _relevant_first(grades[arranged], gallery, columns, gains)
        start = 0
        if relevant and own_columns[query] >= 0:
            start = _move_to_front(own_columns[query], columns[:relevant], gains)
        if relevant == start:
            continue
        _gather(products[query], gallery.scale_of_column, columns, scores)
        place(scores[start:], relevant - start, places, scratch)
        figures[query, 0] = average_precision(places, relevant - start, gallery.reciprocals)
        if extras is not None:
            found = slice(start, relevant)
            _measure_extras(places, scores[found], gains[found], extras, figures[query])


@compiled
def _relevant_first(grades: Array, gallery: Gallery, columns: Array, gains: Array) -> int:
    front, back = uint64(0), uint64(len(columns))
    for item in range(uint64(len(columns))):
        grade = grades[gallery.set_of_item[item]]
        if grade:
            columns[front], gains[front] = gallery.column_of_item[item], grade
            front += uint64(1)
        else:
            back -= uint64(1)
            columns[back] = gallery.column_of_item[item]
    return int64(front)


@compiled
def _move_to_front(column: int, columns: Array, gains: Array) -> int:
    """Find the query itself: among the items in its column, none has a higher grade."""
    own = -1
    for item in range(len(columns)):
        if columns[item] == column and (own < 0 or gains[item] > gains[own]):
            own = item
    columns[0], columns[own] = columns[own], columns[0]
    gains[0], gains[own] = gains[own], gains[0]
    return 1


@compiled
def _gather(products: Array, scales: Array, columns: Array, scores: Array) -> None:
    for column in range(uint64(len(products))):
        products[column] *= scales[column]
    for item in range(uint64(len(columns))):
        scores[item] = products[columns[item]]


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
