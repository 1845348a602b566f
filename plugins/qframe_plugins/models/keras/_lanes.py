"""A Numba number type that holds one float32 for each of 16 sequences.

Numba's own vectoriser cannot keep a block of running sums in registers, which is what makes small
matrix products fast. `Lanes` is a plain LLVM vector, so it compiles on every CPU: to one AVX-512
register, two of AVX2 or four of NEON. Nothing here checks bounds or wraps a negative index.
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators, allow-subclassing-any
import operator

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_BITS = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):
    """Takes +, -, * and / with its own kind and with plain numbers."""


lanes = Lanes("Lanes")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, _VECTOR)


def _spread(context, builder, kind, value):
    if kind == lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _BITS(None))


def _address(context, builder, kind, array, row, column):
    """Of `array[row, column]`: one number of a matrix, or the first lane of a 3-D array."""
    index = [row, column, row.type(0)][: kind.ndim]
    array = context.make_array(kind)(context, builder, array)
    shape = [*cgutils.unpack_tuple(builder, array.shape)[:2], row.type(LANES)][: kind.ndim]
    return cgutils.get_item_pointer2(context, builder, array.data, shape, None, "C", index)


def _is_dense(array):
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_, array, row, column):
    """`array[row, column]`. A matrix gives its one number to every lane."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, *values)
        if array.ndim == 2:
            return _spread(context, builder, types.float32, builder.load(address))
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (lanes(array, types.intp, types.intp), emit) if _is_dense(array) else None


@intrinsic
def store(_, array, row, column, value):
    """`array[row, column] = value`, for an array whose third axis is the lanes."""

    def emit(context, builder, signature, values):
        address = _address(context, builder, array, *values[:3])
        builder.store(values[3], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (types.void(array, types.intp, types.intp, lanes), emit) if _is_dense(array) else None


@intrinsic(prefer_literal=True)
def registers(_, count):
    """Room for a constant number of `Lanes`, which stay in registers once their loops unroll."""

    def emit(context, builder, signature, values):
        room = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, count.literal_value))
        return builder.bitcast(room, _VECTOR.as_pointer())

    return types.CPointer(lanes)(count), emit


@intrinsic
def every(_, number):
    """The same number in every lane."""
    return lanes(number), lambda context, builder, _, x: _spread(context, builder, number, x[0])


@intrinsic
def all_zero(_, value):
    """Whether every lane is zero."""

    def emit(context, builder, signature, values):
        differs = builder.fcmp_unordered("!=", values[0], _VECTOR(None))
        bits = builder.bitcast(differs, ir.IntType(LANES))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(lanes), emit


@intrinsic
def as_exponent(_, value):
    """The float32 whose exponent field is the lowest bits of `value`'s mantissa."""

    def emit(context, builder, signature, values):
        shifted = builder.shl(builder.bitcast(values[0], _BITS), _BITS([23] * LANES))
        return builder.bitcast(shifted, _VECTOR)

    return lanes(lanes), emit


def _binary(instruction):
    @intrinsic
    def operation(_, left, right):
        def emit(context, builder, signature, values):
            pairs = zip(signature.args, values, strict=True)
            return instruction(builder, *(_spread(context, builder, *pair) for pair in pairs))

        return lanes(left, right), emit

    return operation


# Each gives its left operand unless the comparison holds, so a NaN on the left comes through.
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))
smaller = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", b, a), b, a))


def _define(instruction, *symbols):
    # "contract" lets a product and a sum fuse. Nothing is reordered, so results are repeatable.
    operation = _binary(lambda builder, a, b: instruction(builder, a, b, flags=["contract"]))

    def choose(left, right):
        return (lambda left, right: operation(left, right)) if lanes in (left, right) else None

    for symbol in symbols:
        overload(symbol)(choose)


_define(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define(ir.IRBuilder.fdiv, operator.truediv, operator.itruediv)
