"""SIMD vectors of float32 for Numba, whose own vectoriser cannot keep a block of sums in registers.

Positions count elements of a contiguous array, whatever its shape, and are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs take the typing context for an argument of the call


class Lanes(types.Type):
    """Numba's type for a vector of `count` floats."""

    def __init__(self, count: int) -> None:
        self.count, self.ir = count, ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes{count}")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.ir)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, vector: ir.Type) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, count), None)
    first = builder.insert_element(vector, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, ir.Constant(ir.VectorType(ir.IntType(32), count), None))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """`count` floats from this position; the count must be a constant."""
    lanes = Lanes(count.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], lanes.ir), align=4)

    return lanes(array, types.intp, count), build


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """One element, without the test for a negative position that indexing makes."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], ir.FloatType()))

    return types.float32(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Into an array of float32, or of bytes."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        values = args[2]
        if array.dtype == types.uint8:
            values = builder.fptoui(values, ir.VectorType(ir.IntType(8), lanes.count))
        builder.store(values, _address(context, builder, array, args[0], args[1], values.type), align=1)

    return types.void(array, types.intp, lanes), build


@intrinsic
def add_scaled(_: Any, total: Any, lanes: Any, scale: Any) -> Any:
    """`total + lanes * scale`, as one fused operation where the processor has it."""

    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.FunctionType(lanes.ir, [lanes.ir] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{lanes.count}f32")
        return builder.call(fused, [args[1], _spread(builder, args[2], lanes.count), args[0]])

    return lanes(total, lanes, types.float32), build


@intrinsic
def sixteen(_: Any, value: Any) -> Any:
    """The value in each of sixteen lanes."""
    return Lanes(16)(types.float32), lambda _context, builder, _, args: _spread(builder, args[0], 16)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if a > b else otherwise`."""

    def build(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return a(a, b, then, otherwise), build
