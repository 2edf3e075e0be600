"""Compiles `.cu` files and launches their kernels, with the argument checks that CuPy leaves out."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

WARP_LANES = 32
BLOCK_THREADS = 256
"""Unless a module is given its own."""
NVRTC_OPTIONS = ("--std=c++17", "--device-int128")

_PRELUDE = Path(__file__).with_name("prelude.cuh")
_KERNEL = re.compile(r"^(?:KERNEL|RESIDENT_KERNEL\(\d+\)) (\w+)\((.*?)\)", re.MULTILINE | re.DOTALL)
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_PARAMETER = re.compile(r"(?:const )?([iu])(\d+)(\*?)(?: __restrict__)? (\w+)")


@dataclass(frozen=True)
class _Parameter:
    name: str
    dtype: np.dtype[Any]
    is_array: bool

    @classmethod
    def parse(cls, declaration: str) -> "_Parameter":
        if not (parts := _PARAMETER.fullmatch(declaration.strip())):
            raise TypeError(f"a kernel takes sized integers and arrays of them, not {declaration!r}")
        sign, bits, star, name = parts.groups()
        return cls(name, np.dtype(f"{sign}{int(bits) // 8}"), bool(star))

    def check(self, argument: Any) -> Any:
        if not self.is_array:
            return self.dtype.type(int(argument))
        if argument.dtype != self.dtype or not argument.flags.c_contiguous:
            raise TypeError(f"{self.name} must be a contiguous array of {self.dtype}")
        return argument


class CudaModule:
    """A `.cu` file, with the constants that it shares with Python. Compiled at first launch."""

    def __init__(self, path: Path, **constants: int) -> None:
        self.path, code = path, _with_includes(path)
        declared = {"WARP_LANES": WARP_LANES, "BLOCK_THREADS": BLOCK_THREADS} | constants
        self._block = declared["BLOCK_THREADS"]
        self.source = "".join(f"[[maybe_unused]] constexpr int {name} = {n};\n" for name, n in declared.items())
        self.source += _PRELUDE.read_text() + code
        self.signatures = {
            name: [_Parameter.parse(declaration) for declaration in parameters.split(",")]
            for name, parameters in _KERNEL.findall(code)
        }

    def launch(self, kernel: str, threads: int, *arguments: Any, shared_bytes: int = 0, **named: Any) -> None:
        """Run at least `threads` threads on the current stream."""
        arguments += tuple(named.pop(parameter.name) for parameter in self.signatures[kernel][len(arguments) :])
        if named:
            raise TypeError(f"{kernel} takes no {', '.join(named)}")
        checked = tuple(p.check(a) for p, a in zip(self.signatures[kernel], arguments, strict=True))
        if shared_bytes:
            self._kernels[kernel].max_dynamic_shared_size_bytes = card_limits().shared_bytes
        if threads:
            self._kernels[kernel]((-(-threads // self._block),), (self._block,), checked, shared_mem=shared_bytes)

    @cached_property
    def _kernels(self) -> dict[str, Any]:
        import cupy  # not above, so that hosts without it can still compile the source

        module = cupy.RawModule(code=self.source, options=NVRTC_OPTIONS)
        return {name: module.get_function(name) for name in self.signatures}


class CardLimits(NamedTuple):
    multiprocessors: int
    shared_bytes: int
    """The most that one block can have."""


@cache
def card_limits() -> CardLimits:
    """Of the process's one card."""
    import cupy

    attributes = cupy.cuda.Device().attributes
    return CardLimits(attributes["MultiProcessorCount"], attributes["MaxSharedMemoryPerBlockOptin"])


def _with_includes(path: Path) -> str:
    """CuPy's cache is keyed by the source that it is given, so headers must be part of that."""
    return _INCLUDE.sub(lambda line: _with_includes(path.parent / line[1]), path.read_text())


def constants(module: ModuleType) -> dict[str, int]:
    """A Python module's named numbers, for a `.cu` file that shares its layouts."""
    return {name: value for name, value in vars(module).items() if name.isupper() and type(value) is int}
