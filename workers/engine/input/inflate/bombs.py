"""Bounds on how much text a file may hold."""

import os
from typing import BinaryIO

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.inflate.host import finds_distant_repeats

HARMLESS_BYTES = 1_200_000_000
"""Text of this size may be as repetitive as it likes. It holds a record of a billion N."""
TELLING_BYTES = 256 << 20
"""A file is judged by this much of its text: far more than the run of N that opens a chromosome."""
_DISTANT_REPEATS = 10
"""How much more xz and zstd may inflate. Related genomes reach 1,000 times or so, and one letter repeated 6,000."""


def check_size(text_bytes: int, limits: Limits) -> None:
    if text_bytes > limits.max_inflated_bytes:
        raise InputError(f"the text has more bytes than the limit of {limits.name('max_inflated_bytes')}")


def check_inflation(text_bytes: int, position: int, file: BinaryIO, limits: Limits) -> None:
    """`text_bytes` came from the file's bytes up to `position`."""
    check_size(text_bytes, limits)
    factor, most = text_bytes / max(position, 1), limits.max_inflation
    if text_bytes > TELLING_BYTES and factor > most and factor * os.fstat(file.fileno()).st_size > HARMLESS_BYTES:
        times = _DISTANT_REPEATS if finds_distant_repeats(file) else 1
        if factor > times * most:
            limit = f"{f'{times} times ' if times > 1 else ''}the factor of {limits.name('max_inflation')}"
            raise InputError(f"the file inflates like a compression bomb, by more than {limit}")
