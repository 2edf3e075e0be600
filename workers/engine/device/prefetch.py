"""Asks the CPU for memory that a compiled function will read soon, so that many misses overlap."""

from typing import Any

import numba
from llvmlite import ir

from workers.engine.device.jit import instruction


@instruction
def prefetch(_typing: Any, array: Any, at: Any) -> Any:
    """`array[at]`, which need not exist."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        item, flag = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]]), ir.IntType(32)
        address = builder.bitcast(item, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        for_reading, into_every_cache, as_data = flag(0), flag(3), flag(1)
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, for_reading, into_every_cache, as_data])

    return numba.void(array, numba.int64), emit
