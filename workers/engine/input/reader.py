"""One file to batches of whole records.

    file ──▶ inflate on the card ──▶ parse on the card, while it is regular FASTQ ──▶ DeviceBatch
      │              │                        │ the rest
      │              ▼                        ▼
      └────▶ inflate on the host ──▶ parse on the host ─────────────────────────────▶ Batch

Large plain FASTQ is copied to the card's parser as it is. The card takes the regular case.
Whatever else a file holds, the host's one grammar decides, and words every error.
BAM and flat files are transcoded for it, between the inflater and the parser.
"""

import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap
from typing import BinaryIO, Self, TypeAlias, cast

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.copies import CopyCheck
from workers.engine.input.errors import in_file
from workers.engine.input.inflate import bombs, card
from workers.engine.input.inflate.card_stream import CardStream, suits_card
from workers.engine.input.inflate.host import Inflated, Stream, check_end_marker, inflate, inflate_small
from workers.engine.input.parse import chunks, plain_card, stitching
from workers.engine.input.parse.bam import Bam
from workers.engine.input.parse.bare import ADD_HEADERS, WrapCheck
from workers.engine.input.parse.cuda import RECORD_LINES, DeviceBatch, DeviceParser
from workers.engine.input.parse.flat import Embl, GenBank
from workers.engine.input.parse.grammar import Format, Gaps
from workers.engine.input.parse.parser import Fragment, Parser
from workers.engine.input.parse.sniff import Opening
from workers.engine.input.parse.transcoding import Transcoder
from workers.engine.input.qualities import OffsetCheck

AnyBatch: TypeAlias = Batch | DeviceBatch
_TRANSCODERS: dict[Format, type[Transcoder]] = {Format.BAM: Bam, Format.GENBANK: GenBank, Format.EMBL: Embl}
GLANCE_BYTES = 64 << 10
"""As `chunk_bytes`, where only the first records are wanted. No threads then inflate ahead."""
_LONGEST_READ_BYTES = 16 << 20
"""Less text that gives the card no record may be the start of one. Nanopore reads reach half of this."""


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
    copies: CopyCheck | None = None
    chunk_bytes: int | None = None
    """By default, as large as keeps all threads busy. Given, only the host reads."""
    inflated: Inflated | list[card.Piece] | None = None
    """The file's text, if that is at hand."""

    format: Format = field(default=Format.BARE, init=False)
    transcoded_from: Format | None = field(default=None, init=False)
    """What the file is, if it has to be rewritten in `format`."""
    records: int = field(default=0, init=False)
    bases: int = field(default=0, init=False)
    gaps_met: int = field(default=0, init=False)
    position: int = field(default=0, init=False)
    """Bytes of the file, as stored, that have been read."""
    warnings: list[str] = field(default_factory=list, init=False)
    _text_bytes: int = field(default=0, init=False)

    @property
    def format_name(self) -> str:
        """Of the file itself, once it has been read."""
        return (self.transcoded_from or self.format).name.lower()

    def inflate_ahead(self, files: int = 1) -> Self:
        """On this thread, if the file is too small for threads to share. Then many `files` can be inflated at once."""
        with self.file.path.open("rb") as file, suppress(InputError, card.IrregularError):
            on_card = self._suits_card(file)
            self.inflated = card.inflate_small(file, self.device, files) if on_card else inflate_small(file)
        return self

    def __iter__(self) -> Generator[Batch]:
        return cast(Generator[Batch], self.batches(on_device=False))

    def batches(self, *, on_device: bool) -> Generator[AnyBatch]:
        """With `on_device`, those that the card has parsed stay there."""
        wrapping = WrapCheck()
        with in_file(self.file.name):
            with self.file.path.open("rb") as file, closing(self._parse(file, on_device)) as batches:
                for batch in self.copies.watch(batches) if self.copies else batches:
                    self.records += len(batch)
                    self.bases += batch.bases
                    if isinstance(batch, Batch) and self.format == Format.BARE:
                        wrapping.see(batch.lengths)
                    if self.qualities and batch.qualities is not None:
                        self.qualities.see(batch.qualities if isinstance(batch, Batch) else batch.quality_extremes)
                    yield batch
            if self.qualities:
                self.qualities.finish()
            if wrapping.likely:
                raise InputError(f"the lines look like one wrapped sequence with no header: {ADD_HEADERS}")
        if not self.records:
            self._warn("the file holds no sequences")
        if wrapping.possible:
            self._warn(f"each line was read as its own sequence; {ADD_HEADERS}")

    def _parse(self, file: BinaryIO, on_device: bool) -> Generator[AnyBatch]:
        inflated, self.inflated = self.inflated, None
        if isinstance(inflated, Inflated):
            yield from self._on_host(file, inflated, len(inflated.text))
        elif on_device and plain_card.suits_card(file, self.device):
            bombs.check_size(os.fstat(file.fileno()).st_size, self.limits)
            with closing(plain_card.pieces(file, self.device)) as pieces:
                yield from self._on_card(file, CardStream(file, self.device, pieces))
            yield from self._on_host(file, None)
        elif not self._suits_card(file):
            yield from self._without_card(file)
        else:
            try:
                pieces = (piece for piece in inflated) if inflated else card.inflate(file, self.device)
                with closing(pieces), CardStream(file, self.device, pieces) as stream:
                    yield from self._on_card(file, stream) if on_device else ()
                    yield from self._on_host(file, stream)
            except InputError:
                # Of a corrupt file's several faults, report the one that the host comes to first.
                deque(replace(self, qualities=None)._without_card(file), maxlen=0)
                raise

    def _without_card(self, file: BinaryIO) -> Iterator[Batch]:
        with inflate(file, 1 if self.chunk_bytes == GLANCE_BYTES else self.device.threads) as stream:
            yield from self._on_host(file, stream)

    def _on_card(self, file: BinaryIO, stream: CardStream) -> Iterator[DeviceBatch]:
        """The records up to the first piece that is not regular. The rest stays in the stream."""
        parser = DeviceParser(self.file, self.device, self.alphabet, self.qualities is not None, self.limits)
        rest = self.device.xp.empty(0, "u1")
        while (piece := stream.take()) is not None:
            size = len(rest) + len(piece)
            batch, rest = parser.parse(rest, piece, self.records)
            if batch:
                self.format = Format.FASTQ
                self._advance(file, size - len(rest), stream.position())
                yield batch
            elif len(rest) > _LONGEST_READ_BYTES:
                break
        stream.put_back(rest)

    def _on_host(self, file: BinaryIO, stream: Stream | None, text_bytes: int | None = None) -> Iterator[Batch]:
        device, size = self.device, os.fstat(file.fileno()).st_size
        buffers = device.staging if isinstance(stream, CardStream) else device.buffers["text"]
        text: chunks.InflatedText | chunks.PlainText
        if stream:
            text = chunks.InflatedText(stream, buffers, Opening(self.format, 0) if self.records else None)
            for doubt in check_end_marker(file, optional=text.format == Format.FASTQ):
                self._warn(doubt)
        else:
            bombs.check_size(size, self.limits)
            resumed = Opening(self.format, self._text_bytes) if self.records else None
            text = chunks.PlainText(file, size, buffers, resumed)
        if transcoder := self._transcoder(file, text):
            text = chunks.InflatedText(transcoder, buffers, Opening(transcoder.format, 0))
        self.format = text.format
        keep_qualities = self.qualities is not None and self.format == Format.FASTQ
        parser = Parser(self.format, self.alphabet, self.gaps, keep_qualities, self.limits, device)
        chunk_bytes = self.chunk_bytes or chunks.chunk_bytes_for(text_bytes or size, self.format, device.threads)

        def count(chunk: chunks.Chunk, fragment: Fragment) -> Fragment:
            self._advance(file, chunk.size, chunk.position)
            self.gaps_met += fragment.gaps
            return fragment

        with closing(stitching.fragments(parser, text.chunks(chunk_bytes), text.opening.headless)) as parsed:
            line = 1 + RECORD_LINES * self.records
            yield from stitching.batches(parser, starmap(count, parsed), self.file, self.records, line)
        for warning in transcoder.warnings() if transcoder else ():
            self._warn(warning)

    def _transcoder(self, file: BinaryIO, text: chunks.InflatedText | chunks.PlainText) -> Transcoder | None:
        if text.format not in _TRANSCODERS:
            return None
        self.transcoded_from = text.format
        if self.qualities and text.format == Format.BAM:
            self.qualities.settle()
        check_size = partial(bombs.check_inflation, file=file, limits=self.limits)
        return _TRANSCODERS[text.format](text, self.limits, self.qualities is not None, check_size)

    def _suits_card(self, file: BinaryIO) -> bool:
        return not self.chunk_bytes and suits_card(file, self.device)

    def _advance(self, file: BinaryIO, text_bytes: int, position: int) -> None:
        self._text_bytes, self.position = self._text_bytes + text_bytes, max(self.position, position)
        bombs.check_inflation(self._text_bytes, self.position, file, self.limits)

    def _warn(self, warning: str) -> None:
        self.warnings.append(f"{self.file.name}: {warning}")
