"""GenBank and EMBL flat files, and their forms for proteins, as FASTA.

Each line becomes one line, so that the grammar's errors name the file's own:

    LOCUS       pRing   430 bp  DNA  circular  ──▶
    VERSION     XX000001.2                     ──▶
    ORIGIN                                     ──▶  >XX000001.2 [topology=circular]
            1 agttagttat ttccctcggg            ──▶  AGTTAGTTATTTCCCTCGGG
    //                                         ──▶
"""

import re
import string
from abc import abstractmethod
from collections.abc import Generator, Iterator
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.errors import CutShortError
from workers.engine.input.parse import transcoding
from workers.engine.input.parse.grammar import Format
from workers.engine.input.parse.sniff import RELEASE_TITLE

CIRCULAR = b"[topology=circular]"
"""As NCBI says it in a FASTA header."""
MAX_LINE_BYTES = 16 << 20

_END = b"//"
_MOST_DIGITS = 20
_TOP_BYTES = 64 << 10
"""An entry's names are within this much of its start, apart from its description."""
_CONTENT = re.compile(rb"\n[ \t\xc2\xa0]*+[^\n#;]")
"""The next line that is not blank or a comment."""
_NOT_LETTERS = f"{string.digits} \t\N{NO-BREAK SPACE}".encode()
_STRAY = 0
_UPPER = bytes(byte if chr(byte) in f"{string.ascii_letters}*-.\n" else _STRAY for byte in range(256)).upper()
_NO_VALUE = re.compile(rb"\.?|<?unknown.*", re.IGNORECASE)
"""What editors of plasmids write for no accession."""
_CUT = "so the file is cut short or was edited: fetch or export it again"


class Entry(NamedTuple):
    name: bytes
    description: bytes
    length: int | None
    circular: bool

    @property
    def header(self) -> bytes:
        return b" ".join([b">" + b"_".join(self.name.split()), *self.description.split(), *[CIRCULAR] * self.circular])

    def __str__(self) -> str:
        return f"the entry {self.name[:80].decode(errors='replace')!r}"


class FlatFile(transcoding.Transcoder):
    """Here a line begins with its line end, so that the search for a keyword has a literal to start from."""

    format = Format.FASTA
    opener: bytes
    """The keyword of an entry's first line."""
    marks: re.Pattern[bytes]
    """That line, the one before the sequence, and the last."""

    @staticmethod
    @abstractmethod
    def describe(annotation: bytes) -> Entry: ...

    def _transcode(self) -> Iterator[memoryview]:
        self._blocks, self._block, self._at = self._whole_lines(), b"", 0
        self._lines = 0
        """Those that have been passed."""
        self._text: list[bytes] = []
        if self._has_lines() and RELEASE_TITLE.match(self._block, 1):
            for lines in self._until(self.marks):
                yield from self._blank(lines)
        while (yield from self._entry()):
            pass
        yield from self._flush()

    def _entry(self) -> Generator[memoryview, None, bool]:
        """False if there is none left."""
        for lines in self._until(_CONTENT):
            yield from self._blank(lines)
        if not (first := self._take_line()):
            return False
        if not first.lstrip().startswith(self.opener):
            raise InputError(f"an entry should start here, with {self.opener.decode().strip()}", line=self._lines + 1)
        start, annotation = self._lines + 1, first
        room = _TOP_BYTES + self._limits.max_header_bytes
        yield from self._blank(first)
        for lines in self._until(self.marks):
            annotation += lines[: max(room - len(annotation), 0)]
            yield from self._blank(lines)

        entry, letters = self.describe(annotation), 0
        mark = self._take_line()
        if mark and not mark.startswith((_END, self.opener), 1):
            yield from self._put(b"\n" + entry.header, 1)
            for lines in self._until(self.marks):
                text = self._letters(lines)
                count = text.count(b"\n")
                letters += len(text) - count
                yield from self._put(text, count)
            mark = self._take_line()

        if not mark.startswith(_END, 1):
            raise (InputError if mark else CutShortError)(f"{entry} does not end with '//', {_CUT}", line=start)
        if not letters and entry.length != 0:
            cause = "has no sequence, as when it only lists its contigs: fetch it with its sequence, or as FASTA"
            raise InputError(f"{entry} {cause}", line=start)
        if entry.length not in (None, letters):
            raise InputError(f"{entry} states {entry.length:,} letters but has {letters:,}, {_CUT}", line=start)
        if mark.strip().strip(b"/"):
            raise InputError("text follows '//' on its line: start a new line after it", line=self._lines + 1)
        yield from self._blank(mark)
        return True

    def _letters(self, lines: bytes) -> bytes:
        text = lines.translate(_UPPER, _NOT_LETTERS)
        if (at := text.find(_STRAY)) >= 0:
            stray = ascii(chr(lines.translate(None, _NOT_LETTERS)[at]))
            raise InputError(f"{stray} is not a sequence letter", line=self._lines + text.count(b"\n", 0, at))
        return text

    def _blank(self, lines: bytes) -> Iterator[memoryview]:
        count = lines.count(b"\n")
        return self._put(b"\n" * count, count)

    def _put(self, text: bytes, lines: int) -> Iterator[memoryview]:
        self._text.append(text if self._lines else text[1:])  # no line end comes before the first
        self._lines += lines
        if self._at == len(self._block):
            yield from self._flush()

    def _flush(self) -> Iterator[memoryview]:
        text, self._text = b"".join(self._text), []
        if text:
            yield memoryview(text)

    def _until(self, pattern: re.Pattern[bytes]) -> Iterator[bytes]:
        """The lines before the next that matches, or else all that are left."""
        while self._has_lines():
            found = pattern.search(self._block, self._at)
            start, self._at = self._at, found.start() if found else len(self._block)
            if self._at > start:
                yield self._block[start : self._at]
            if found:
                return

    def _take_line(self) -> bytes:
        if not self._has_lines():
            return b""
        start, end = self._at, self._block.find(b"\n", self._at + 1)
        self._at = end if end >= 0 else len(self._block)
        return self._block[start : self._at]

    def _has_lines(self) -> bool:
        if self._at == len(self._block):
            self._block, self._at = next(self._blocks, b""), 0
        return bool(self._block)

    def _whole_lines(self) -> Iterator[bytes]:
        rest, after_cr = b"\n", False
        while data := self._read(transcoding.BLOCK_BYTES):
            data, after_cr = data.removeprefix(b"\n") if after_cr else data, data.endswith(b"\r")
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            data = rest + data
            cut = data.rfind(b"\n")
            if cut:
                yield data[:cut]
            if len(rest := data[cut:]) > MAX_LINE_BYTES:
                raise InputError(f"the line has over {MAX_LINE_BYTES >> 20} MiB: wrap it", line=self._lines + 1)
        yield rest


def _field(pattern: bytes, annotation: bytes) -> bytes:
    found = re.search(pattern, annotation)
    return found[1] if found else b""


def _versioned(accession: bytes, version: bytes) -> bytes:
    """`version` is as in `X56734.1`."""
    accession, version = (b"" if _NO_VALUE.fullmatch(each) else each for each in (accession, version))
    stem, dot, number = version.partition(b".")
    if not number.isdigit():
        return version or accession
    return accession if b"." in accession else (accession or stem) + dot + number


class GenBank(FlatFile):
    opener = b"LOCUS "
    marks = re.compile(rb"\n(?:LOCUS |ORIGIN\b|//)")

    @staticmethod
    def describe(annotation: bytes) -> Entry:
        locus = annotation[1:].partition(b"\n")[0].strip().removeprefix(b"LOCUS")
        name, length, traits = locus, None, locus.strip().partition(b" ")[2]
        if unit := re.search(rb"(?<=\d) +(?:bp|aa)\b", locus):
            stated, traits = locus[: unit.start()], locus[unit.end() :]
            name, _, digits = stated.rpartition(b" ")
            if not (name.strip() and digits.isdigit()):  # Prokka leaves no blank after a long name
                digits = _field(rb"\n {5}source +1\.\.(\d+)", annotation)
                name, digits = stated.removesuffix(digits), digits if stated.endswith(digits) else b""
            length = int(digits[:_MOST_DIGITS]) if digits else None
        accession, version = (_field(rb"\n%s +([^\s;]+)" % key, annotation) for key in (b"ACCESSION", b"VERSION"))
        return Entry(
            name=_versioned(accession, version) or (name if unit else b"".join(name.split()[:1])),
            description=_field(rb"\nDEFINITION +(.*(?:\n {12}.*)*+)", annotation).rstrip().removesuffix(b"."),
            length=length,
            circular=b"circular" in traits.lower().split(),
        )


class Embl(FlatFile):
    opener = b"ID   "
    marks = re.compile(rb"\n(?:ID   |SQ\b|//)")

    @staticmethod
    def describe(annotation: bytes) -> Entry:
        words = annotation[1:].partition(b"\n")[0].replace(b";", b" ").split()[1:]
        line, name = b" ".join(words), b"".join(words[:1])
        if number := _field(rb" SV (\d+)", line):
            name = _versioned(name, b"." + number)
        else:  # UniProt, and EMBL before 2006
            name = _versioned(_field(rb"\nAC +([^\s;]+)", annotation), _field(rb"\nSV +(\S+)", annotation)) or name
        digits = _field(rb" (\d+) (?:BP|AA)\b", line)
        return Entry(
            name=name,
            description=_field(rb"\nDE(.*(?:\nDE.*)*+)", annotation).replace(b"\nDE", b" "),
            length=int(digits[:_MOST_DIGITS]) if digits else None,
            circular=b"circular" in words[1:],
        )
