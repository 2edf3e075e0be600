"""Numba as the engine uses it, and the machine instructions that it lacks."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from workers.engine.host.locks import locked

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[__name__.count(".")]
_IMPORT = re.compile(rb"^from (workers[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _sources(path: Path) -> dict[Path, bytes]:
    """A module, and all that it imports from the project, directly or not."""
    sources = {path: path.read_bytes()}
    for package, names in _IMPORT.findall(sources[path]):
        module = _ROOT.joinpath(*package.decode().split("."))
        members = (module / name.decode() for name in re.findall(rb"\w+", names)) if module.is_dir() else [module]
        for member in filter(Path.is_file, (each.with_suffix(".py") for each in members)):
            sources |= _sources(member)
    return sources


@cache
def _digest(path: Path) -> bytes:
    return hashlib.sha256(b"".join(_sources(path).values())).digest()


class _Stamp:
    """Numba stamps cached code with its own file alone, and would keep the helpers and constants
    that it compiled in from other files after an upgrade."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _digest(Path(self._py_file))


class ChosenFolder(_Stamp, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """NUMBA_CACHE_DIR, if it is set."""


class UserCache(_Stamp, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = f"{__name__}.ChosenFolder,{__name__}.UserCache"
numba.config.reload_config()


class _SharedCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba numbers a function's files with no lock, so two processes could give one number to different code."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first import all that it can compile, and SciPy. Cached code needs only its runtime."""
        rtsys.initialize(context)
        with self._turn():
            return self._load_overload(signature, context)

    def save_overload(self, *args: Any) -> None:
        with self._turn():
            super().save_overload(*args)

    def _turn(self) -> AbstractContextManager[None]:
        self._impl.locator.ensure_cache_path()
        return locked(Path(self.cache_path, "lock"))


def cache_folder() -> Path:
    """This installation's own, among the compiled kernels."""
    return Path(_SharedCache(cache_folder).cache_path)


class _Compiling(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], object]) -> None:
        self._tell = cache(tell)

    def on_start(self, _: event.Event) -> None:
        self._tell()

    def on_end(self, _: event.Event) -> None:
        pass


def on_compiling(tell: Callable[[], object]) -> AbstractContextManager[object]:
    """Within the block, call `tell` the first time that a function is not in the cache."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Compiling(tell)))


def compiled(function: F) -> F:
    """Compile on first use, cache on disk, and run without the GIL.

    The function cannot allocate: counting references to arrays that all threads share would
    cost more than the work.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False)(function)
    dispatcher._cache = _SharedCache(function)
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """A helper of compiled functions that is too hot to be a call."""
    return cast(F, numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """A function written as LLVM instructions, which only compiled functions can call."""
    return cast(Callable[..., Any], intrinsic(definition))


@instruction
def popcount(_typing: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@instruction
def trailing_zeros(_typing: Any, word: Any) -> Any:
    """64 for a word of 0."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), emit
