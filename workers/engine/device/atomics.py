"""Counters that compiled functions share between threads."""

from typing import Any

import numba

from workers.engine.device.jit import instruction


@instruction
def atomic_add(_typing: Any, array: Any, at: Any, value: Any) -> Any:
    """Adds to `array[at]`, and returns what it was."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        added = context.cast(builder, args[2], numba.int64, array.dtype)
        return context.cast(builder, builder.atomic_rmw("add", item, added, "monotonic"), array.dtype, numba.int64)

    return numba.int64(array, numba.int64, numba.int64), emit
