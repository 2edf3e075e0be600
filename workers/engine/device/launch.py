"""Compiles `.cu` files and launches their kernels, with the argument checks that CuPy leaves out."""

import os
import re
from collections.abc import Iterator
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
_KERNEL = re.compile(r"^(?:KERNEL|RESIDENT_KERNEL\(\w+\))\s+(\w+)\((.*?)\)", re.MULTILINE | re.DOTALL)
_INCLUDE = re.compile(r'#include "(.+)"')
_HEADER_NOTE = "// Written by `python -m workers.engine.device.headers`, from the constants in ../cuda.py."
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
    """A `.cu` file, with the constants that it shares with Python. Compiled at first launch.

    The file includes them as `generated/NAME.cuh`. The copy on disk is for editors, and `headers` writes it. The
    compiler gets this module's own, as one file may be compiled with several sets.
    """

    def __init__(self, path: Path, **constants: int) -> None:
        self.path, self.header_path = path, path.parent / "generated" / f"{path.stem}.cuh"
        self._constants = {"WARP_LANES": WARP_LANES, "BLOCK_THREADS": BLOCK_THREADS} | constants
        self._block = self._constants["BLOCK_THREADS"]

    @cached_property
    def header(self) -> str:
        used = set(re.findall(r"\w+", self._expanded(self.path, header="") + _PRELUDE.read_text()))
        declared = (
            f"[[maybe_unused]] constexpr int {name} = {n};" for name, n in self._constants.items() if name in used
        )
        prelude = os.path.relpath(_PRELUDE, self.header_path.parent)
        return "\n".join([_HEADER_NOTE, "#pragma once", "", *declared, "", f'#include "{prelude}"', ""])

    @cached_property
    def source(self) -> str:
        """CuPy's cache is keyed by the source that it is given, so all headers must be part of that."""
        return self._expanded(self.path, self.header)

    @cached_property
    def signatures(self) -> dict[str, list[_Parameter]]:
        return {
            name: [_Parameter.parse(declaration) for declaration in parameters.split(",")]
            for name, parameters in _KERNEL.findall(self.path.read_text())
        }

    def _expanded(self, main: Path, header: str) -> str:
        """With each file included once, and `#line`s so that the compiler and profilers name the true place."""
        seen = set()

        def lines(path: Path) -> Iterator[str]:
            seen.add(path)
            yield f'#line 1 "{path.name}"'
            for number, line in enumerate((header if path == self.header_path else path.read_text()).splitlines(), 1):
                if not (include := _INCLUDE.match(line)):
                    yield "" if line == "#pragma once" else line
                    continue
                if (included := Path(os.path.normpath(path.parent / include[1]))) not in seen:
                    yield from lines(included)
                yield f'#line {number + 1} "{path.name}"'

        return "\n".join(lines(main))

    def launch(self, kernel: str, threads: int, /, *, shared_bytes: int = 0, **arguments: Any) -> None:
        """Run at least `threads` threads on the current stream. `arguments` bear the names of its parameters."""
        names = [parameter.name for parameter in self.signatures[kernel]]
        if arguments.keys() != set(names):
            raise TypeError(f"{kernel} takes {', '.join(names)}, not {', '.join(arguments)}")
        checked = tuple(parameter.check(arguments[parameter.name]) for parameter in self.signatures[kernel])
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


def constants(module: ModuleType) -> dict[str, int]:
    """A Python module's named numbers, for a `.cu` file that shares its layouts."""
    return {name: value for name, value in vars(module).items() if name.isupper() and type(value) is int}
