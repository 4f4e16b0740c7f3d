"""From the lanes of a vector to one number."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, by halving. Its width is a power of two."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], vector.width
        while width > 1:
            width //= 2
            kind = ir.VectorType(ir.IntType(32), width)
            halves = (ir.Constant(kind, list(range(first, first + width))) for first in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float32(vector), build
