"""BAM as the reads that were sequenced: FASTQ, or FASTA if they have no qualities.

As with `samtools fastq`, only primary records count, those of the reverse strand are turned back, and mates' names end
in `/1` and `/2`. The layout is that of the SAM specification, section 4.2:

    magic │ l_text, text │ n_ref, and for each: l_name, name, l_ref │ record │ record │ ...
    record:  block_size, 32 bytes of fixed fields │ read_name │ cigar │ seq, 4 bits a base │ qual │ tags
"""

import re
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.errors import CutShortError
from workers.engine.input.parse import transcoding
from workers.engine.input.parse.grammar import Format
from workers.engine.input.qualities import DEFAULT_OFFSET

MAGIC = b"BAM\x01"
_MAGIC_WORD = int.from_bytes(MAGIC, "little")
_WORD = 4
_MOST_BLOCK_SIZE = 2**31 - 1

# Where a record's fields are.
_L_READ_NAME, _N_CIGAR_OP, _FLAG, _L_SEQ, _READ_NAME = 12, 16, 18, 20, 36
_PAIRED, _UNMAPPED, _REVERSE, _READ1, _READ2, _SECONDARY, _SUPPLEMENTARY = 0x1, 0x4, 0x10, 0x40, 0x80, 0x100, 0x800
_HARD_CLIP = "MIDNSHP=X".index("H")
_NO_QUALITY, _MOST_QUALITY = 0xFF, ord("~") - DEFAULT_OFFSET
_BASES, _COMPLEMENTS = (np.frombuffer(letters, np.uint8) for letters in (b"=ACMGRSVTWYHKDBN", b"=TGKCYSBAWRDMHVN"))
_AT, _GREATER, _PLUS, _SLASH, _ONE, _TWO, _SPACE, _LF = b"@>+/12 \n"
_BY_POSITION = re.compile(rb"@HD\t[^\n]*\bSO:coordinate")
_FIRST_LINE_BYTES = 1024

# Slots of the tally. WITH_QUALITIES is as the first read has it.
RECORDS, READS, CLIPPED, MATES, WITH_QUALITIES, TALLY_SLOTS = range(6)


class Fault(IntEnum):
    NONE = 0
    LENGTHS = 1
    SECOND_HEADER = 2
    NAME = 3
    NO_BASES = 4
    SAME_AS_REFERENCE = 5
    QUALITY = 6
    SOME_QUALITIES = 7


_CORRUPT = "so the file is corrupt: copy or make it again"
_AS_SEQUENCED = "give the reads as they were sequenced"
_CAUSES = {
    Fault.LENGTHS: f"has lengths that don't add up, {_CORRUPT}",
    Fault.SECOND_HEADER: "is the start of another BAM file: give each by itself, or join them with `samtools cat`",
    Fault.NAME: f"has a damaged name, {_CORRUPT}",
    Fault.NO_BASES: f"is an alignment whose bases were left out: {_AS_SEQUENCED}",
    Fault.SAME_AS_REFERENCE: f"has '=' for bases that only the reference can tell: {_AS_SEQUENCED}",
    Fault.QUALITY: f"has a quality above {_MOST_QUALITY}, {_CORRUPT}",
    Fault.SOME_QUALITIES: "and the first read differ in having qualities: give each sort of read a file of its own, "
    "or drop all qualities with `samtools fasta`",
}


class Bam(transcoding.Transcoder):
    format = Format.FASTQ

    def _transcode(self) -> Iterator[memoryview]:
        self._tally = np.zeros(TALLY_SLOTS, np.int64)
        self._skip_header()
        data, size = np.append(self._ahead, np.empty(transcoding.BLOCK_BYTES, np.uint8)), len(self._ahead)
        text, more = data[:0], True
        while more:
            size += self._read_into(data[size:])
            more = size == len(data)
            if len(text) < 2 * size:  # a base takes 1.5 bytes as a record, and 2 as text
                text = np.empty(2 * size, np.uint8)
            fault, used, written = _spell_records(data[:size], self._keep_qualities, self._tally, text)
            if fault:
                raise InputError(f"record {self._tally[RECORDS] + 1:,} {_CAUSES[fault]}")
            if written:
                self.format = Format.FASTQ if self._tally[WITH_QUALITIES] else Format.FASTA
                yield text[:written].data
            size -= used
            data[:size] = data[used : used + size]
            if size == len(data):  # it grows with what has come, and never with what a record claims
                data = np.append(data, np.empty_like(data))
        if size:
            raise CutShortError(f"the file ends inside record {self._tally[RECORDS] + 1:,}: copy it again")

    def warnings(self) -> list[str]:
        warnings = []
        if clipped := self._tally[CLIPPED]:
            warnings.append(
                f"{clipped:,} of {self._tally[READS]:,} reads are hard-clipped, so they lack their ends, and "
                f"coordinates count from what is left; for whole ones, {_AS_SEQUENCED}"
            )
        if self._by_position and self._tally[MATES]:
            warnings.append(
                "it is sorted by position, so mates are apart and are taken as single reads; "
                "where pairs matter, run `samtools collate` first"
            )
        return warnings

    def _skip_header(self) -> None:
        self._ahead = memoryview(b"")
        self._take(len(MAGIC))
        self._by_position = bool(_BY_POSITION.match(self._take(self._number())))
        for _ in range(self._number()):
            if not (l_name := self._number()):
                raise InputError(f"the header has a reference with no name, {_CORRUPT}")
            self._take(l_name + _WORD)

    def _number(self) -> int:
        return int.from_bytes(self._take(_WORD), "little")

    def _take(self, size: int) -> bytes:
        """Pass `size` bytes of the header, and return enough of them for its first line."""
        start = b""
        while size:
            self._ahead = self._ahead or memoryview(self._read(transcoding.BLOCK_BYTES))
            if not self._ahead:
                raise CutShortError("the file ends inside its header: copy it again")
            part, self._ahead = self._ahead[:size], self._ahead[size:]
            start, size = start + part[: _FIRST_LINE_BYTES - len(start)], size - len(part)
        return start


@compiled
def _spell_records(data: Bytes, keep_qualities: bool, tally: Ints, text: Bytes) -> tuple[Fault, int, int]:
    """Write the whole records of `data` as text. Returns the fault, and how many bytes were used and written."""
    at = size = 0
    while at + _READ_NAME <= len(data):
        record = data[at:]
        block_size, flag, length = _uint32(record, 0), _uint16(record, _FLAG), _uint32(record, _L_SEQ)
        cigar = _READ_NAME + np.int64(record[_L_READ_NAME])
        seq = cigar + _WORD * _uint16(record, _N_CIGAR_OP)
        qual = seq + (length + 1) // 2
        if block_size == _MAGIC_WORD:
            return Fault.SECOND_HEADER, at, size
        if not qual + length <= _WORD + block_size <= _MOST_BLOCK_SIZE:
            return Fault.LENGTHS, at, size
        if _WORD + block_size > len(record):
            break

        if not flag & (_SECONDARY | _SUPPLEMENTARY):
            has_qualities = length == 0 or record[qual] != _NO_QUALITY
            if tally[READS] == 0:
                tally[WITH_QUALITIES] = has_qualities
            elif keep_qualities and length and has_qualities != tally[WITH_QUALITIES]:
                return Fault.SOME_QUALITIES, at, size
            if length == 0 and not flag & _UNMAPPED:
                return Fault.NO_BASES, at, size

            text[size] = _AT if tally[WITH_QUALITIES] else _GREATER
            header_size = _spell_name(record[_READ_NAME:cigar], flag, text[size + 1 :])
            if header_size == 0:
                return Fault.NAME, at, size
            size += 1 + header_size
            if not _spell_bases(record[seq:qual], flag & _REVERSE, text[size : size + length]):
                return Fault.SAME_AS_REFERENCE, at, size
            size += length + 1
            text[size - 1] = _LF
            if tally[WITH_QUALITIES]:
                text[size], text[size + 1] = _PLUS, _LF
                highest = _spell_qualities(record[qual:], flag & _REVERSE, text[size + 2 : size + 2 + length])
                if has_qualities and highest > _MOST_QUALITY:
                    return Fault.QUALITY, at, size
                size += length + 3
                text[size - 1] = _LF

            tally[READS] += 1
            tally[MATES] += flag & _PAIRED
            if seq > cigar:
                tally[CLIPPED] += record[cigar] & 0xF == _HARD_CLIP or record[seq - _WORD] & 0xF == _HARD_CLIP
        tally[RECORDS] += 1
        at += _WORD + block_size
    return Fault.NONE, at, size


@inlined
def _uint16(data: Bytes, at: int) -> int:
    return int(np.int64(data[at]) | np.int64(data[at + 1]) << 8)


@inlined
def _uint32(data: Bytes, at: int) -> int:
    return _uint16(data, at) | _uint16(data, at + 2) << 16


@inlined
def _spell_name(name: Bytes, flag: int, text: Bytes) -> int:
    """The size of its line, or 0 if it is not printable text that ends in a zero byte."""
    size = len(name) - 1
    if size < 0 or name[size]:
        return 0
    for i in range(size):
        if name[i] < _SPACE:
            return 0
        text[i] = name[i]
    mate = flag & (_READ1 | _READ2)
    if flag & _PAIRED and mate in (_READ1, _READ2):
        text[size], text[size + 1] = _SLASH, _ONE if mate == _READ1 else _TWO
        size += 2
    text[size] = _LF
    return size + 1


@inlined
def _spell_bases(packed: Bytes, reverse: int, text: Bytes) -> bool:
    """Fills `text`, and says whether every base is known. Unsigned indices spare Numba a test for negative ones."""
    last, known = len(text) - 1, True
    for i in range(len(text)):
        code = packed[np.uint64(i >> 1)] >> (0 if i & 1 else 4) & 0xF
        known &= code != 0
        if reverse:
            text[np.uint64(last - i)] = _COMPLEMENTS[code]
        else:
            text[i] = _BASES[code]
    return known


@inlined
def _spell_qualities(scores: Bytes, reverse: int, text: Bytes) -> int:
    """Fills `text`, and returns the highest score. Absent ones, which nobody will keep, become the highest letter."""
    last, highest = len(text) - 1, np.uint8(0)
    for i in range(len(text)):
        score = scores[np.uint64(last - i)] if reverse else scores[i]
        highest = max(highest, score)
        text[i] = min(score, np.uint8(_MOST_QUALITY)) + DEFAULT_OFFSET
    return int(highest)
