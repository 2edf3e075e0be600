"""Many BGZF blocks in one call, without the GIL.

python-isal takes the GIL back after each block, and a job has ten thousand a second for its threads to queue over. So
compiled code calls ISA-L's `isal_deflate_stateless` (igzip_lib.h) in that package's own library. Its Linux wheels
export the function, but nothing promises that, so a build that hides it goes block by block.
"""

import ctypes
from typing import Any

import numba
import numpy as np
from isal import igzip_lib
from llvmlite import ir

from workers.engine.device.arrays import Bytes
from workers.engine.device.buffers import BufferPool
from workers.engine.device.jit import compiled, instruction

BLOCK_TEXT_BYTES, BLOCK_BYTES = 0xFF00, 1 << 16
"""The text fits the block even if it does not compress."""
HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
"""Two more bytes follow it: the block's size, less one."""

_HEADER, _BODY_START = np.frombuffer(HEADER, np.uint8), len(HEADER) + 2
_LEVEL, _WITH_TRAILER = 1, igzip_lib.COMP_GZIP_NO_HDR
_STREAM_BYTES, _LEVEL_BYTES = 256 << 10, 512 << 10
"""Ample for `struct isal_zstream`, and for the tokens of a block."""
_STREAM_HEAD = np.dtype(  # the public fields, which are part of ISA-L 2's binary interface
    [
        *[("next_in", "u8"), ("avail_in", "u4"), ("total_in", "u4")],
        *[("next_out", "u8"), ("avail_out", "u4"), ("total_out", "u4")],
        *[("hufftables", "u8"), ("level", "u4"), ("level_buf_size", "u4"), ("level_buf", "u8")],
        *[("end_of_stream", "u2"), ("flush", "u2"), ("gzip_flag", "u2"), ("hist_bits", "u2")],
    ]
)
_LIBRARY = ctypes.CDLL(igzip_lib.__file__)
_INIT, _DEFLATE = (
    ctypes.cast(getattr(_LIBRARY, name, 0), ctypes.c_void_p).value
    for name in ("isal_deflate_stateless_init", "isal_deflate_stateless")
)


def deflate_blocks(text: Bytes, buffers: BufferPool) -> bytes:
    if not (_INIT and _DEFLATE):
        return b"".join(_block(text[at : at + BLOCK_TEXT_BYTES]) for at in range(0, len(text), BLOCK_TEXT_BYTES))
    memory, out = (
        buffers.take(_STREAM_BYTES + _LEVEL_BYTES),
        buffers.take(-(-len(text) // BLOCK_TEXT_BYTES) * BLOCK_BYTES),
    )
    head = memory[: _STREAM_HEAD.itemsize].view(_STREAM_HEAD)
    if (size := _deflate(_INIT, _DEFLATE, head, memory[_STREAM_BYTES:], text, out)) < 0:
        raise RuntimeError("ISA-L could not compress a block")
    return out[:size].tobytes()


def _block(text: Bytes) -> bytes:
    body = igzip_lib.compress(text.data, _LEVEL, _WITH_TRAILER)
    return HEADER + (_BODY_START + len(body) - 1).to_bytes(2, "little") + body


@instruction
def _call(_typing: Any, function: Any, argument: Any) -> Any:
    """A C function from a pointer to an int, by its address. Numba would not cache code that knew of ctypes."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pointer = ir.IntType(8).as_pointer()
        callee = builder.inttoptr(args[0], ir.FunctionType(ir.IntType(32), [pointer]).as_pointer())
        return builder.call(callee, [builder.inttoptr(args[1], pointer)])

    return numba.int32(numba.uint64, numba.uint64), emit


@compiled
def _deflate(init: Any, deflate: Any, head: Any, level_buffer: Bytes, text: Bytes, out: Bytes) -> int:
    """The blocks' size, or -1 if ISA-L fails."""
    stream, size = head[0], 0
    for start in range(0, len(text), BLOCK_TEXT_BYTES):
        own, block = text[start : start + BLOCK_TEXT_BYTES], out[size : size + BLOCK_BYTES]
        _call(init, head.ctypes.data)
        stream.level, stream.gzip_flag, stream.end_of_stream = _LEVEL, _WITH_TRAILER, 1
        stream.level_buf, stream.level_buf_size = level_buffer.ctypes.data, len(level_buffer)
        stream.next_in, stream.avail_in = own.ctypes.data, len(own)
        stream.next_out, stream.avail_out = block[_BODY_START:].ctypes.data, BLOCK_BYTES - _BODY_START
        if _call(deflate, head.ctypes.data):
            return -1
        last: int = _BODY_START + stream.total_out - 1
        for at in range(len(_HEADER)):
            block[at] = _HEADER[at]
        block[_BODY_START - 2], block[_BODY_START - 1] = last & 0xFF, last >> 8
        size += last + 1
    return size
