"""Compiled max-heaps, which keep the smallest distances of a block of rows."""

import numpy as np
from numba import int64, uint64

from scsl_cli.common.arrays import Array, Indices, Labels, Matrix
from scsl_cli.common.compiling import compiled


def empty_heaps(count: int, capacity: int) -> tuple[Matrix, Indices]:
    """Return the distances and ids of `count` heaps. An entry never filled stays infinite."""
    return np.full((count, capacity), np.inf, np.float32), np.zeros((count, capacity), np.int64)


@compiled
def keep_nearest(distances: Matrix, heaps: Matrix, columns: Indices) -> None:
    """Offer each row's distances to that row's heap, with their columns as ids."""
    for row in range(len(distances)):
        line, heap, ids = distances[row], heaps[row], columns[row]
        for column in range(len(line)):
            if line[column] < heap[0]:
                _replace_largest(heap, ids, line[column], column)


@compiled
def keep_nearest_of_both(
    products: Matrix, squares: Array, first_row: int, first_column: int, heaps: Matrix, ids: Indices
) -> None:
    """Offer each pair of a tile to the heaps of both its items, if its row is before its column.

    `products` are -2 times the pairs' inner products, and `squares` all items' squared lengths.
    """
    stop = first_column + products.shape[1]
    of_columns, limits = squares[first_column:stop], heaps[first_column:stop, 0].copy()
    for row in range(first_row, first_row + len(products)):
        line, square, limit = products[row - first_row], squares[row], heaps[row, 0]
        for index in range(uint64(max(row + 1 - first_column, 0)), uint64(len(line))):
            # Each adds its own length last, so that rounding treats its neighbours alike.
            from_row = line[index] + of_columns[index] + square
            from_column = line[index] + square + of_columns[index]
            if (from_row < limit) | (from_column < limits[index]):
                column = first_column + int64(index)
                if from_row < limit:
                    _replace_largest(heaps[row], ids[row], from_row, column)
                if from_column < limits[index]:
                    _replace_largest(heaps[column], ids[column], from_column, row)
                limit, limits[index] = heaps[row, 0], heaps[column, 0]


@compiled
def keep_closest_pairs(
    distances: Matrix, allowed: Array, labels: Labels, first_row: int, heaps: Matrix, pairs: Indices
) -> None:
    """Offer each row's allowed distances to the heap of every label that the row carries.

    A pair's id is row × columns + column.
    """
    columns = distances.shape[1]
    for row in range(len(distances)):
        line, mask = distances[row], allowed[row]
        for label in np.flatnonzero(labels[row]):
            heap, ids = heaps[label], pairs[label]
            for column in range(columns):
                if line[column] < heap[0] and mask[column]:
                    _replace_largest(heap, ids, line[column], (first_row + row) * columns + column)


@compiled
def _replace_largest(heap: Array, ids: Indices, value: float, identity: int) -> None:
    """Put a value in place of the heap's root, and sift it down."""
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
