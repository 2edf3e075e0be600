"""Chunks of text to batches of whole records, on the host.

Threads parse chunks side by side, each from a guess at the state that the chunk before leaves.
The guesses are checked in file order, and a wrong one is parsed again.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import accumulate

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.input.batch import Batch
from workers.engine.input.parse.bare import named_by_line
from workers.engine.input.parse.chunks import Chunk, Loader
from workers.engine.input.parse.grammar import HEADER_END, Format
from workers.engine.input.parse.parser import AFTER_HEADER, BETWEEN_RECORDS, Fragment, Parser


def fragments(parser: Parser, chunks: Iterable[Loader], headless: bool) -> Generator[tuple[Chunk, Fragment]]:
    """Each chunk, rightly parsed. A `headless` text starts with the letters of a record, which is named 1."""
    state = AFTER_HEADER if headless else BETWEEN_RECORDS
    with closing(parser.device.map(parser.guess, chunks)) as guesses:
        for chunk, guess in guesses:
            fragment = guess if guess and guess.before == state else parser.parse(chunk, state)
            yield chunk, _with_header(fragment, b"1") if headless else fragment
            state, headless = fragment.after, False


def batches(parser: Parser, fragments: Iterable[Fragment], file: Input, record: int, line: int) -> Iterator[Batch]:
    """The text starts with this record of the file, on this line."""
    residues, qualities, headers = (_Unfinished(parser.device) for _ in range(3))
    for fragment in fragments:
        if fragment.fault:
            raise parser.error(fragment, line)
        residue_ends, header_ends, last_lines = fragment.ends
        if len(residue_ends) > 1:
            offsets, header_offsets = residues.offsets(residue_ends), headers.offsets(header_ends)
            size = offsets[-1]
            batch = Batch(
                residues=residues.finish(fragment.residues, size),
                offsets=offsets,
                qualities=qualities.finish(fragment.qualities, size) if fragment.qualities.size else None,
                headers=headers.finish(fragment.headers, header_offsets[-1]),
                header_offsets=header_offsets,
                file=file,
                first_record=record,
            )
            if batch.bases > parser.limits.max_record_bases:
                _check_record(batch.lengths.max(), parser.limits)
            yield named_by_line(batch, line + last_lines[1:] - 1) if parser.format == Format.BARE else batch
            record += len(batch)
        else:
            residues.add(fragment.residues)
            qualities.add(fragment.qualities)
            headers.add(fragment.headers)
        _check_record(residues.size, parser.limits)
        line += fragment.lines


def _check_record(bases: int, limits: Limits) -> None:
    if bases > limits.max_record_bases:
        raise InputError(f"a record has more letters than the limit of {limits.name('max_record_bases')}")


def _with_header(first: Fragment, header: bytes) -> Fragment:
    first.ends[HEADER_END, 1:] += len(header)
    return replace(first, headers=np.append(np.frombuffer(header, np.uint8), first.headers))


class _Unfinished:
    """The residues, qualities or header of a record that goes on in the next chunk."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._pieces: list[Bytes] = []
        self.size = 0

    def add(self, piece: Bytes) -> None:
        if piece.size:
            self._pieces.append(piece)
            self.size += piece.size

    def offsets(self, ends: Ints) -> Ints:
        """A fragment's offsets, once this is put in front of it."""
        return np.append(0, ends[1:] + self.size) if self.size else ends

    def finish(self, piece: Bytes, size: int) -> Bytes:
        """Add `piece`, and take out the first `size` bytes of it all."""
        used = size - self.size
        whole = self._join([*self._pieces, piece[:used]]) if self._pieces else piece[:used]
        self._pieces, self.size = [], 0
        self.add(piece[used:])
        return whole

    def _join(self, pieces: list[Bytes]) -> Bytes:
        """On all threads: touching a chromosome's worth of new memory is slow."""
        *cuts, size = accumulate(map(len, pieces))
        whole = np.empty(size, np.uint8)
        list(self._device.map(lambda pair: np.copyto(*pair), zip(np.split(whole, cuts), pieces, strict=True)))
        return whole
