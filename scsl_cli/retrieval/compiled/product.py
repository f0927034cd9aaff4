"""The matrix product of queries and gallery, with the same arithmetic for every pair.

BLAS rounds a row differently by where it stands, which would break ties. It also packs the gallery
again for each few queries, which at 20 dimensions takes longer than the product itself.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from scsl_cli.common.arrays import Array, Matrix, Vector
from scsl_cli.common.compiling import compiled
from scsl_cli.retrieval.compiled.lanes import floats, lanes_at, repeated

LANES = 16
FLOATS = floats(LANES)
TILE_ROWS = 6  # with LANES columns, the sums fill the registers of AVX2 and NEON
CACHED_VALUES = 16384  # of the gallery at a time: 64 kB, which stays in cache for all queries


class Panels(NamedTuple):
    """The gallery, LANES items to a panel, padded with zeros."""

    values: Array  # panels × dimensions × LANES
    scales: Array

    @classmethod
    def from_gallery(cls, gallery: Matrix, scales: Vector) -> "Panels":
        spare = -len(gallery) % LANES
        panels = np.pad(gallery, ((0, spare), (0, 0))).reshape(-1, LANES, gallery.shape[1])
        values = _aligned(len(panels), gallery.shape[1], LANES)
        values[:] = panels.transpose(0, 2, 1)
        return cls(values, np.pad(scales, (0, spare)))

    def buffer(self, queries: int) -> Matrix:
        """Return an empty array for the scores of this many queries."""
        return _aligned(queries + -queries % TILE_ROWS, len(self.scales))


def _aligned(*shape: int) -> Matrix:
    """Return an empty array that starts where a cache line does, so no vector straddles two."""
    size = np.prod(shape)
    padded = np.empty(size + LANES, np.float32)
    start = -padded.ctypes.data // padded.itemsize % LANES
    return padded[start : start + size].reshape(shape)


@compiled
def multiply(queries: Matrix, panels: Panels, buffer: Matrix) -> None:
    """Set `buffer[q, i]` to query q times item i, times that item's scale."""
    count, dimensions, _ = panels.values.shape
    padded = np.zeros((len(queries) + -len(queries) % TILE_ROWS, dimensions), np.float32)
    for row in range(len(queries)):
        for dimension in range(dimensions):
            padded[row, dimension] = queries[row, dimension]
    step = max(1, CACHED_VALUES // (dimensions * LANES))
    for first in range(0, count, step):
        for row in range(0, len(padded), TILE_ROWS):
            for panel in range(first, min(first + step, count)):
                _multiply_tile(padded, panels.values, panels.scales, buffer, row, panel)


@intrinsic
def _multiply_tile(
    typing_context: Any, queries: Any, values: Any, scales: Any, buffer: Any, row: Any, panel: Any
) -> Any:
    """Multiply TILE_ROWS queries, from `row` on, by one panel. Arrays are C-ordered float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        queries, values, scales, buffer = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:4], arguments, strict=False)
        )
        row, panel = arguments[4:]
        dimensions, width = (builder.extract_value(array.shape, 1) for array in (queries, buffer))
        rows = [builder.add(row, row.type(offset)) for offset in range(TILE_ROWS)]
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(FLOATS, [FLOATS] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def index(major: Any, size: Any, minor: Any) -> Any:
            return builder.add(builder.mul(major, size), minor)

        sums = [cgutils.alloca_once_value(builder, FLOATS([0] * LANES)) for _ in rows]
        with cgutils.for_range(builder, dimensions) as loop:
            start = builder.mul(index(panel, dimensions, loop.index), panel.type(LANES))
            items = builder.load(lanes_at(builder, values, start, LANES), align=4)
            for query, total in zip(rows, sums, strict=True):
                address = builder.gep(queries.data, [index(query, dimensions, loop.index)])
                terms = [
                    repeated(builder, builder.load(address), LANES),
                    items,
                    builder.load(total),
                ]
                builder.store(builder.call(multiply_add, terms), total)

        column = builder.mul(panel, panel.type(LANES))
        scale = builder.load(lanes_at(builder, scales, column, LANES), align=4)
        for query, total in zip(rows, sums, strict=True):
            target = lanes_at(builder, buffer, index(query, width, column), LANES)
            builder.store(builder.fmul(builder.load(total), scale), target, align=4)

    return types.void(queries, values, scales, buffer, types.intp, types.intp), generate
