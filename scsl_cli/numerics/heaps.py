"""Keeping the smallest distances of a block of rows, in compiled heaps."""

import numpy as np

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix
from scsl_cli.common.compiling import compiled


def empty_heaps(count: int, capacity: int) -> tuple[Matrix, Indices]:
    """Distances and ids. A place never filled keeps an infinite distance."""
    return np.full((count, capacity), np.inf, np.float32), np.zeros((count, capacity), np.int64)


@compiled
def keep_nearest(distances: Matrix, kept: Matrix, columns: Indices) -> None:
    """One heap per row."""
    for row in range(len(distances)):
        line, heap, ids = distances[row], kept[row], columns[row]
        for column in range(len(line)):
            if line[column] < heap[0]:
                _replace_largest(heap, ids, line[column], column)


@compiled
def keep_closest_pairs(
    distances: Matrix, allowed: Array, labels: Labels, first_row: int, kept: Matrix, pairs: Indices
) -> None:
    """One heap per label, fed by the rows that carry it. A pair's id is row × columns + column."""
    columns = distances.shape[1]
    for row in range(len(distances)):
        line, mask = distances[row], allowed[row]
        for label in np.flatnonzero(labels[row]):
            heap, ids = kept[label], pairs[label]
            for column in range(columns):
                if line[column] < heap[0] and mask[column]:
                    _replace_largest(heap, ids, line[column], (first_row + row) * columns + column)


@compiled
def _replace_largest(heap: Array, ids: Indices, value: float, identity: int) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[parent], ids[parent] = heap[child], ids[child]
        parent = child
    heap[parent], ids[parent] = value, identity
