"""Runs of bytes, checked and copied a vector at a time. LLVM lowers these to any CPU's SIMD."""

from typing import Any

import numba
from llvmlite import ir

from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import inlined, instruction

VECTOR_BYTES = 32
"""Also the slack that buffers need, since the last vector of a run reaches past its end."""

ByteClass = tuple[int, ...]
"""Bits to set before comparing (0x20 folds case), then the first and last byte of each range."""

_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(_BYTE, VECTOR_BYTES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), builder.trunc(value, _BYTE), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), VECTOR_BYTES)(None))


@instruction
def _leading_members(_typing: Any, text: Any, at: Any, byte_class: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fold, *bounds = (_splat(builder, builder.extract_value(args[2], i)) for i in range(len(byte_class)))
        vector = builder.or_(builder.load(_address(context, builder, text, *args[:2]), align=1), fold)
        outside = ir.VectorType(ir.IntType(1), VECTOR_BYTES)(1)
        for first, last in zip(bounds[::2], bounds[1::2], strict=True):
            beyond = builder.icmp_unsigned(">", builder.sub(vector, first), builder.sub(last, first))
            outside = builder.and_(outside, beyond)
        mask = builder.bitcast(outside, ir.IntType(VECTOR_BYTES))
        return builder.zext(builder.cttz(mask, ir.IntType(1)(0)), ir.IntType(64))

    return numba.int64(text, numba.int64, byte_class), emit


@instruction
def _copy_vector(_typing: Any, text: Any, at: Any, out: Any, to: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = builder.load(_address(context, builder, text, *args[:2]), align=1)
        builder.store(vector, _address(context, builder, out, *args[2:]), align=1)

    return numba.void(text, numba.int64, out, numba.int64), emit


@inlined
def take_run(text: Bytes, at: int, end: int, byte_class: ByteClass, keep: bool, out: Bytes, to: int) -> int:
    """Measure the run of `byte_class` that starts `text[at:end]`; if `keep`, copy it to `out[to:]`."""
    length = 0
    while True:
        members: int = _leading_members(text, at + length, byte_class)
        if keep:
            _copy_vector(text, at + length, out, to + length)
        if members < VECTOR_BYTES or at + length + VECTOR_BYTES >= end:
            return min(length + members, end - at)
        length += VECTOR_BYTES
