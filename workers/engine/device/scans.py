"""Running totals across the lanes of `simd`'s vectors."""

from typing import Any

from llvmlite import ir

from workers.engine.device.jit import instruction
from workers.engine.device.simd import LANES


@instruction
def running_maximum(_typing: Any, vector: Any) -> Any:
    """In each lane, the highest of it and those before it."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        running = args[0]
        for bit in range(LANES.bit_length() - 1):
            picks = ir.VectorType(ir.IntType(32), LANES)([max(lane - (1 << bit), 0) for lane in range(LANES)])
            earlier = builder.shuffle_vector(running, running, picks)
            running = builder.select(builder.icmp_signed(">", earlier, running), earlier, running)
        return running

    return vector(vector), emit
