"""Numba as the engine uses it, and the machine instructions that it lacks."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first use, cache on disk, and run without the GIL.

    The function cannot allocate: counting references to arrays that all threads share would
    cost more than the work.
    """
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy", _nrt=False)(function))


def inlined(function: F) -> F:
    """A helper of compiled functions that is too hot to be a call."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function written as LLVM instructions, which only compiled functions can call."""
    return cast(Callable[..., Any], intrinsic(definition))


@instruction
def popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])
