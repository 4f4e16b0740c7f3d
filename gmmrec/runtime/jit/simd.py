"""Vectors of float32 for numba kernels, which LLVM maps onto the processor's registers.

Numba's own vectoriser does not keep a tile of sums in registers, and that is most of a kernel's speed. Vectors
support + - * / (not +=); a scalar operand is spread over all lanes. A width is a compile-time constant.
Positions count elements from the start of a C-contiguous float32 array and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def round_up(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> np.ndarray:
    return aligned(*shape, make=np.zeros)


def aligned(*shape: int, make: Callable[..., np.ndarray] = np.empty) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    buffer = make(size + 16, np.float32)
    skip = -buffer.__array_interface__["data"][0] % 64 // 4
    return buffer[skip : skip + size].reshape(shape)


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        # LLVM takes a vector apart lane by lane unless its width is a power of two, so others are rows of such parts.
        self.part = ir.VectorType(_FLOAT, width & -width)
        self.parts = width // self.part.count
        super().__init__(name=f"Vector{width}")

    def unpack(self, builder: Any, value: Any) -> list[Any]:
        return [value] if self.parts == 1 else cgutils.unpack_tuple(builder, value)

    def pack(self, builder: Any, parts: list[Any]) -> Any:
        return parts[0] if self.parts == 1 else cgutils.pack_array(builder, parts)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.part if vector.parts == 1 else ir.ArrayType(vector.part, vector.parts))


def _constant(value: float, width: int, element: Any = _FLOAT) -> Any:
    return ir.Constant(ir.VectorType(element, width), [value] * width)


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, len(values)), list(values))


def _spread(builder: Any, scalar: Any, width: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, width), None), scalar, _INT(0))
    return builder.shuffle_vector(single, single, _indices([0] * width))


def _as_parts(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> list[Any]:
    if isinstance(kind, Vector):
        return kind.unpack(builder, value)
    return [_spread(builder, context.cast(builder, value, kind, types.float32), vector.part.count)] * vector.parts


def _pointers(context: Any, builder: Any, kind: Any, array: Any, position: Any, vector: Vector) -> list[Any]:
    element = builder.gep(context.data_model_manager[kind].get(builder, array, "data"), [position])
    first = builder.bitcast(element, vector.part.as_pointer())
    return [builder.gep(first, [_INT(number)]) for number in range(vector.parts)]


def _is_plain(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _call(builder: Any, name: str, *operands: Any) -> Any:
    result = operands[0].type
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{result.count}f32")
    return builder.call(function, operands)


@intrinsic(prefer_literal=True)
def spread(_: Any, value: Any, width: Any) -> Any:
    """`value` in every lane."""

    vector = Vector(width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return vector.pack(builder, _as_parts(context, builder, args[0], value, vector))

    return vector(value, width), build


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, position: Any, width: Any) -> Any:
    vector = Vector(width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(context, builder, array, args[0], args[1], vector)
        return vector.pack(builder, [builder.load(pointer, align=4) for pointer in pointers])

    return (vector(array, types.intp, width), build) if _is_plain(array) else None


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointers = _pointers(context, builder, array, args[0], args[1], vector)
        for part, pointer in zip(vector.unpack(builder, args[2]), pointers, strict=True):
            builder.store(part, pointer, align=4)

    return (types.void(array, types.intp, vector), build) if _is_plain(array) else None


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start fetching a cache line. A position beyond the array is harmless."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, number(0), number(2), number(1)])  # Data to be read, into the second level.

    return types.void(array, types.intp), build


def _transposed(builder: Any, rows: list[Any], cell: int, span: int) -> list[Any]:
    """Transpose each square that is `span` lanes wide, moving cells of `cell` lanes, by zipping halves together."""
    lanes = np.arange(LANES)
    number = lanes % span // cell
    zipped = lanes // span * span + number // 2 * cell + lanes % cell + number % 2 * LANES
    zips, half = [_indices((zipped + shift).tolist()) for shift in (0, span // 2)], len(rows) // 2
    for _ in range(len(rows).bit_length() - 1):
        rows = [builder.shuffle_vector(rows[i], rows[i + half], order) for i in range(half) for order in zips]
    return rows


@intrinsic
def transpose(_: Any, source: Any, start: Any, stride: Any, target: Any, target_start: Any, target_stride: Any) -> Any:
    """Copy a square of LANES x LANES values, rows `stride` apart, so that its rows become columns."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(kind: Any, array: Any, first: Any, step: Any, number: int) -> Any:
            position = builder.add(first, builder.mul(step, step.type(number)))
            return _pointers(context, builder, kind, array, position, Vector(LANES))[0]

        rows = [builder.load(row(source, args[0], args[1], args[2], number), align=4) for number in range(LANES)]
        # First the squares of 4 x 4, then their places: shuffles that cross 128 bits are slow with AVX2.
        fours = [_transposed(builder, rows[first : first + 4], 1, 4) for first in range(0, LANES, 4)]
        for place in range(4):
            for number, column in enumerate(_transposed(builder, [four[place] for four in fours], 4, LANES)):
                builder.store(column, row(target, args[3], args[4], args[5], 4 * number + place), align=4)

    signature = types.void(source, types.intp, types.intp, target, types.intp, types.intp)
    return (signature, build) if _is_plain(source) and _is_plain(target) else None


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation on vectors of one width and scalars."""
    vector = next((kind for kind in kinds if isinstance(kind, Vector)), None)
    if vector is None:
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [_as_parts(context, builder, value, kind, vector) for value, kind in zip(args, kinds, strict=True)]
        return vector.pack(builder, [emit(builder, *parts) for parts in zip(*operands, strict=True)])

    return vector(*kinds), build


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    """Coefficients run from the highest power down."""
    value = _constant(coefficients[0], x.type.count)
    for coefficient in coefficients[1:]:
        value = _call(builder, "fmuladd", value, x, _constant(coefficient, x.type.count))
    return value


def _exp2(builder: Any, x: Any) -> Any:
    width = x.type.count
    x = _larger(builder, x, _constant(-120.0, width))  # Keeps the result clear of the slow denormal range.
    # Adding 1.5 * 2**23 rounds to an integer, and leaves that integer in the low bits.
    shifted = builder.fadd(x, _constant(12582912.0, width))
    fraction = builder.fsub(x, builder.fsub(shifted, _constant(12582912.0, width)))
    # Interpolates 2**f at the Chebyshev nodes of [-0.5, 0.5].
    power = _polynomial(
        builder, fraction, (0.00133908634, 0.00967603192, 0.0555035711, 0.240221075, 0.693147188, 1.00000008)
    )
    integers = ir.VectorType(_INT, width)
    exponent = builder.shl(builder.bitcast(shifted, integers), _constant(23, width, _INT))
    return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), x.type)


def _log(builder: Any, x: Any) -> Any:
    width = x.type.count
    bits = builder.bitcast(x, ir.VectorType(_INT, width))
    # x = m * 2**exponent with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)).
    exponent = builder.ashr(builder.sub(bits, _constant(0x3F3504F3, width, _INT)), _constant(23, width, _INT))
    m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _constant(23, width, _INT))), x.type)
    one = _constant(1.0, width)
    s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
    series = builder.fmul(s, _polynomial(builder, builder.fmul(s, s), (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0)))
    return _call(builder, "fmuladd", builder.sitofp(exponent, x.type), _constant(math.log(2), width), series)


@intrinsic
def exp2(_: Any, x: Any) -> Any:
    """2**x to 3e-7, for x under 127."""
    return _lanewise(_exp2, x)


@intrinsic
def log(_: Any, x: Any) -> Any:
    """The natural logarithm of a positive, normal x."""
    return _lanewise(_log, x)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "sqrt", value), x)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(_larger, a, b)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Per lane: `then` where a > b, else `otherwise`."""

    def emit(builder: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), yes, no)

    return _lanewise(emit, a, b, then, otherwise)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=("contract",))

    @type_callable(symbol)
    def _(context: Any) -> Any:
        return lambda *kinds: next((kind for kind in kinds if isinstance(kind, Vector)), None)

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, args)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
