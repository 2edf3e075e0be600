"""A vector type for Numba. LLVM lowers it to any CPU's SIMD."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from workers.engine.device.jit import instruction

Vector = Any
LANES = 32

_INDEX = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element, self.llvm = element, ir.VectorType(ir.IntType(element.bitwidth), LANES)
        super().__init__(f"lanes({element})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _emitting(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda _context, builder, _signature, args: emit(builder, *args)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(picks))


def _in_first_lane(builder: Any, vector_type: Any, value: Any) -> Any:
    return builder.insert_element(vector_type(None), builder.trunc(value, vector_type.element), _INDEX(0))


def _splat(builder: Any, vector_type: Any, value: Any) -> Any:
    first = _in_first_lane(builder, vector_type, value)
    return _shuffle(builder, first, first, [0] * LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _Lanes(array_type.dtype).llvm.as_pointer())


@instruction
def splat(_typing: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, of the element type of the array `like`."""
    lanes = _Lanes(like.dtype)
    return _emitting(lanes(like, types.int64), lambda builder, _, value: _splat(builder, lanes.llvm, value))


@instruction
def load(_typing: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=1)

    return _Lanes(array.dtype)(array, types.int64), emit


@instruction
def store(_typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.int64, _Lanes(array.dtype)), emit


@instruction
def lane_numbers(_typing: Any, like: Any) -> Any:
    lanes = _Lanes(like.dtype)
    return _emitting(lanes(like), lambda _builder, _: lanes.llvm(list(range(LANES))))


@instruction
def resize(_typing: Any, like: Any, vector: Any) -> Any:
    """The same numbers in wider or narrower lanes."""
    lanes = _Lanes(like.dtype)
    cast = "sext" if like.dtype.bitwidth > vector.element.bitwidth else "trunc"
    return _emitting(lanes(like, vector), lambda builder, _, vector: getattr(builder, cast)(vector, lanes.llvm))


@instruction
def shift_in(_typing: Any, value: Any, vector: Any) -> Any:
    """Each lane moves up by one, and `value` fills the first."""

    def emit(builder: Any, value: Any, vector: Any) -> Any:
        first = _in_first_lane(builder, vector.type, value)
        return _shuffle(builder, vector, first, [LANES, *range(LANES - 1)])

    return _emitting(vector(types.int64, vector), emit)


@instruction
def lane(_typing: Any, vector: Any, which: Any) -> Any:
    return _emitting(vector.element(vector, types.int64), lambda builder, *args: builder.extract_element(*args))


@instruction
def look_up(_typing: Any, table: Any, places: Any) -> Any:
    """Lane by lane, `table[place]`. LLVM knows this pattern, and makes byte shuffles of it."""

    def emit(builder: Any, table: Any, places: Any) -> Any:
        found = table
        for which in map(_INDEX, range(LANES)):
            entry = builder.extract_element(table, builder.extract_element(places, which))
            found = builder.insert_element(found, entry, which)
        return found

    return _emitting(table(table, places), emit)


@instruction
def where_above(_typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.icmp_signed(">", left, right), then, otherwise)

    return _emitting(then(left, right, then, otherwise), emit)


@instruction
def where_bit(_typing: Any, bit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose number has `bit` set."""

    def emit(builder: Any, bit: Any, then: Any, otherwise: Any) -> Any:
        numbers = then.type(list(range(LANES)))
        has_bit = builder.icmp_signed("!=", builder.and_(numbers, _splat(builder, then.type, bit)), then.type(0))
        return builder.select(has_bit, then, otherwise)

    return _emitting(then(types.int64, then, otherwise), emit)


@instruction
def maximum(_typing: Any, left: Any, right: Any) -> Any:
    return _emitting(left(left, right), lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))


@instruction
def any_above(_typing: Any, left: Any, right: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(">", left, right), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _emitting(types.boolean(left, right), emit)


def _define(operation: Callable[[Any, Any], Any], name: str) -> None:
    @instruction
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        return _emitting(left(left, right), lambda builder, *args: getattr(builder, name)(*args))

    def for_vectors(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, _Lanes) and left == right else None

    overload(operation, strict=False, jit_options={"forceinline": True})(for_vectors)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.rshift, "ashr")
