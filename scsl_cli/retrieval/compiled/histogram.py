"""Counting a large gallery's codes by their distance from each query, and by their grade."""

import numpy as np
from numba import uint8, uint32, uint64

from scsl_cli.common.arrays import Array
from scsl_cli.common.compiling import compiled, compiled_within
from scsl_cli.retrieval.codes import BYTES_AT_ONCE
from scsl_cli.retrieval.compiled.lanes import differing_bits


@compiled
def count_cells(
    codes: Array, planes: Array, offsets: Array, group_starts: Array, cells: Array, counts: Array
) -> None:
    """Count the columns into `counts`, queries × cells. `cells` has room for a cell a column.

    For query q, a column's cell is its distance plus `offsets[q]` of its group.
    """
    for query in range(len(codes)):
        for group in range(uint64(offsets.shape[1])):
            offset = offsets[query, group]
            for column in range(
                uint64(group_starts[group]), uint64(group_starts[group + uint64(1)])
            ):
                cells[column] = offset
        _add_distances(codes[query], planes, cells)
        paired = len(cells) - len(cells) % 2 if cells.itemsize == 1 else 0
        if paired:
            _count_in_pairs(cells[:paired].view(np.uint16), counts[query])
        for column in range(uint64(paired), uint64(len(cells))):
            counts[query, cells[column]] += 1


@compiled_within
def _add_distances(code: Array, planes: Array, cells: Array) -> None:
    for byte in range(0, len(code), BYTES_AT_ONCE):
        a, b, c, d = code[byte], code[byte + 1], code[byte + 2], code[byte + 3]
        of_a, of_b, of_c, of_d = planes[byte], planes[byte + 1], planes[byte + 2], planes[byte + 3]
        for column in range(uint64(len(cells))):
            first = differing_bits(a, of_a[column]) + differing_bits(b, of_b[column])
            second = differing_bits(c, of_c[column]) + differing_bits(d, of_d[column])
            cells[column] += uint8(first + second)


@compiled_within
def _count_in_pairs(pairs: Array, counts: Array) -> None:
    """Count two cells at a time, which halves the writes and their waits for one another."""
    table = np.zeros(len(counts) * 256, np.uint32)
    for index in range(uint64(len(pairs))):
        table[pairs[index]] += uint32(1)
    for high in range(uint64(len(counts))):
        row, total = table[high * uint64(256) :], 0
        for low in range(uint64(len(counts))):
            counts[low] += row[low]
            total += row[low]
        counts[high] += total
