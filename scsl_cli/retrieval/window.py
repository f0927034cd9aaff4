"""Comparing one score with sixteen at once, which numba does not vectorise by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 16


@intrinsic
def count_in_window(typing_context: Any, values: Any, start: Any, score: Any) -> Any:
    """How many of float32 `values[start : start + WINDOW]` are above `score`, and equal to it."""
    counts = types.UniTuple(types.uint64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        vector = ir.VectorType(ir.FloatType(), WINDOW)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), vector.as_pointer())
        window = builder.load(address, align=4)
        repeated = ir.Constant(vector, ir.Undefined)
        for lane in range(WINDOW):
            repeated = builder.insert_element(repeated, arguments[2], ir.IntType(32)(lane))

        def count(comparison: str) -> Any:
            mask = builder.fcmp_ordered(comparison, window, repeated)
            bits = builder.zext(builder.bitcast(mask, ir.IntType(WINDOW)), ir.IntType(64))
            return builder.ctpop(bits)

        return context.make_tuple(builder, counts, [count(">"), count("==")])

    return counts(values, types.uint64, types.float32), generate
