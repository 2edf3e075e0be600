"""One file to batches of whole records.

Threads parse chunks side by side, each from a guess at the state that the chunk before leaves.
The guesses are checked in file order, and a wrong one is parsed again.
"""

import os
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from workers.engine.arrays import Bytes, Ints
from workers.engine.device import Device
from workers.engine.errors import InputError
from workers.engine.job import Input, Limits
from workers.engine.sequences import chunks
from workers.engine.sequences.alphabets import Alphabet
from workers.engine.sequences.batch import Batch
from workers.engine.sequences.compression import Inflated, check_end_marker, finds_distant_repeats, inflate
from workers.engine.sequences.copies import CopyCheck
from workers.engine.sequences.grammar import HEADER_END, Format, Gaps
from workers.engine.sequences.parser import AFTER_HEADER, BETWEEN_RECORDS, Fragment, Parser
from workers.engine.sequences.qualities import OffsetCheck

HARMLESS_BYTES = 1_200_000_000
"""Text of this size may be as repetitive as it likes. It holds a record of a billion N."""
TELLING_BYTES = 256 << 20
"""A file is judged by this much of its text: far more than the run of N that opens a chromosome."""
_DISTANT_REPEATS = 10
"""How much more xz and zstd may inflate. Related genomes reach 1,000 times or so, and one letter repeated 6,000."""
_WRAP_WIDTHS = (50, 60, 64, 70, 72, 80)
_LEAST_WRAP_WIDTH = 40
_ADD_HEADERS = "put a line such as '>name' above each sequence, to say where it starts"


@dataclass
class Reader:
    """Iterate once. A bad file raises `InputError`, maybe after some batches."""

    file: Input
    alphabet: Alphabet
    limits: Limits
    device: Device
    qualities: OffsetCheck | None = None
    """Given, batches carry their qualities."""
    gaps: Gaps = Gaps.REFUSE
    chunk_bytes: int | None = None
    """By default, as large as keeps all threads busy."""
    inflated: Inflated | None = None
    """The file's text, if that has been inflated ahead."""
    copies: CopyCheck | None = None

    format: Format = field(default=Format.BARE, init=False)
    records: int = field(default=0, init=False)
    bases: int = field(default=0, init=False)
    gaps_met: int = field(default=0, init=False)
    position: int = field(default=0, init=False)
    """Bytes of the file, as stored, that have been read."""
    warnings: list[str] = field(default_factory=list, init=False)

    def __iter__(self) -> Generator[Batch]:
        try:
            wrapping = _WrapCheck()
            with closing(self._fragments()) as fragments:
                batches = self._batches(fragments)
                for batch in self.copies.watch(self.file, batches) if self.copies else batches:
                    self.records += len(batch)
                    self.bases += batch.bases
                    if self.format == Format.BARE:
                        wrapping.see(batch.lengths)
                    if self.qualities and batch.qualities is not None:
                        self.qualities.see(batch.qualities)
                    yield batch
            if self.qualities:
                self.qualities.finish()
            if wrapping.likely:
                raise InputError(f"the lines look like one wrapped sequence with no header: {_ADD_HEADERS}")
        except InputError as error:
            raise InputError(error.cause, self.file.name, error.line) from error
        if not self.records:
            self.warnings.append(f"{self.file.name}: the file holds no sequences")
        if wrapping.possible:
            self.warnings.append(f"{self.file.name}: each line was read as its own sequence; {_ADD_HEADERS}")

    def _fragments(self) -> Generator[tuple[Fragment, int]]:
        """Each chunk, rightly parsed, with the number of its first line."""
        device, buffers = self.device, self.device.buffers["text"]
        with self.file.path.open("rb") as file, ExitStack() as stack:
            stream = self.inflated or stack.enter_context(inflate(file, device.threads))
            size = os.fstat(file.fileno()).st_size
            if stream is None:
                self._check_inflated(size)
            text = chunks.InflatedText(stream, buffers) if stream else chunks.PlainText(file, size, buffers)
            self.format = text.format
            if stream:
                doubts = check_end_marker(file, optional=self.format == Format.FASTQ)
                self.warnings += (f"{self.file.name}: {doubt}" for doubt in doubts)
            keep_qualities = self.qualities is not None and self.format == Format.FASTQ
            parser = Parser(self.format, self.alphabet, self.gaps, keep_qualities, self.limits, device)
            text_size = len(self.inflated.text) if self.inflated else size
            chunk_bytes = self.chunk_bytes or chunks.chunk_bytes_for(text_size, self.format, device.threads)

            state, line, inflated = AFTER_HEADER if text.opening.headless else BETWEEN_RECORDS, 1, 0
            with closing(device.map(parser.guess, text.chunks(chunk_bytes))) as guesses:
                for chunk, guess in guesses:
                    self.position = max(self.position, chunk.position)
                    self._check_inflated(inflated := inflated + chunk.size)
                    self._check_inflation(inflated, file, size)
                    fragment = guess if guess and guess.before == state else parser.parse(chunk, state)
                    if fragment.fault:
                        raise InputError(fragment.fault, line=line + fragment.lines)
                    if text.opening.headless and inflated == chunk.size:
                        fragment = _with_header(fragment, b"1")
                    self.gaps_met += fragment.gaps
                    yield fragment, line
                    state, line = fragment.after, line + fragment.lines

    def _batches(self, fragments: Iterator[tuple[Fragment, int]]) -> Iterator[Batch]:
        residues, qualities, headers = (_Unfinished(self.device) for _ in range(3))
        for fragment, first_line in fragments:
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
                    first_record=self.records,
                )
                if batch.bases > self.limits.max_record_bases:
                    self._check_record(batch.lengths.max())
                if self.format == Format.BARE:
                    batch = _named_by_line(batch, first_line + last_lines[1:] - 1)
                yield batch
            else:
                residues.add(fragment.residues)
                qualities.add(fragment.qualities)
                headers.add(fragment.headers)
            self._check_record(residues.size)

    def _check_inflated(self, size: int) -> None:
        if size > self.limits.max_inflated_bytes:
            raise InputError(f"the text has more bytes than the limit of {self.limits.name('max_inflated_bytes')}")

    def _check_inflation(self, inflated: int, file: BinaryIO, file_size: int) -> None:
        factor, most = inflated / max(self.position, 1), self.limits.max_inflation
        if inflated > TELLING_BYTES and factor > most and factor * file_size > HARMLESS_BYTES:
            times = _DISTANT_REPEATS if finds_distant_repeats(file) else 1
            if factor > times * most:
                limit = f"{f'{times} times ' if times > 1 else ''}the factor of {self.limits.name('max_inflation')}"
                raise InputError(f"the file inflates like a compression bomb, by more than {limit}")

    def _check_record(self, bases: int) -> None:
        if bases > self.limits.max_record_bases:
            raise InputError(f"a record has more letters than the limit of {self.limits.name('max_record_bases')}")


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


class _WrapCheck:
    """Notices bare lines that are all of one width, but for a shorter last one."""

    def __init__(self) -> None:
        self._width = self._last = self._lines = 0
        self._even = True

    def see(self, lengths: Ints) -> None:
        if not self._lines:
            self._width = self._last = int(lengths[0])
        self._even &= self._last == self._width and bool((lengths[:-1] == self._width).all())
        self._last, self._lines = int(lengths[-1]), self._lines + len(lengths)

    @property
    def possible(self) -> bool:
        if self._lines < 2 or not self._even or self._last > self._width:
            return False
        return self._width in _WRAP_WIDTHS or _LEAST_WRAP_WIDTH <= self._width > self._last

    @property
    def likely(self) -> bool:
        """Lines of one length are more likely reads or probes, and two of an odd width a pair to align."""
        return self.possible and self._last < self._width and (self._width in _WRAP_WIDTHS or self._lines > 2)


def _with_header(first: Fragment, header: bytes) -> Fragment:
    first.ends[HEADER_END, 1:] += len(header)
    return replace(first, headers=np.append(np.frombuffer(header, np.uint8), first.headers))


def _named_by_line(batch: Batch, lines: Ints) -> Batch:
    _, offsets, digits = pa.array(lines).cast(pa.large_string()).buffers()
    header_offsets = np.frombuffer(offsets, np.int64, len(lines) + 1)
    return replace(batch, headers=np.frombuffer(digits, np.uint8, header_offsets[-1]), header_offsets=header_offsets)
