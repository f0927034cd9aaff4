"""Vector and bit instructions, where numba does not find them by itself.

LLVM maps the lanes to whatever instructions the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WINDOW = 8


def floats(lanes: int) -> Any:
    return ir.VectorType(ir.FloatType(), lanes)


def lanes_at(builder: Any, array: Any, start: Any, lanes: int) -> Any:
    """Return the address of `lanes` float32 values in a contiguous array."""
    return builder.bitcast(builder.gep(array.data, [start]), floats(lanes).as_pointer())


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    vector = ir.Constant(floats(lanes), ir.Undefined)
    for lane in range(lanes):
        vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
    return vector


@intrinsic
def count_in_window(typing_context: Any, values: Any, start: Any, score: Any) -> Any:
    """Count the `values[start : start + WINDOW]` above `score`, and those equal to it or NaN."""
    counts = types.UniTuple(types.uint64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        window = builder.load(lanes_at(builder, array, arguments[1], WINDOW), align=4)
        scores = repeated(builder, arguments[2], WINDOW)

        def count(holds: Any) -> Any:
            bits = builder.bitcast(holds, ir.IntType(WINDOW))
            return builder.ctpop(builder.zext(bits, ir.IntType(64)))

        above = count(builder.fcmp_ordered(">", window, scores))
        equal = count(builder.fcmp_unordered("==", window, scores))
        return context.make_tuple(builder, counts, [above, equal])

    return counts(values, types.uint64, types.float32), generate


@intrinsic
def differing_bits(typing_context: Any, left: Any, right: Any) -> Any:
    """Count the bits in which two bytes differ, as a byte, so that loops take 16 at once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(builder.xor(*arguments))

    return types.uint8(types.uint8, types.uint8), generate
