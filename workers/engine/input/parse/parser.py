"""Chunks of text to fragments of a batch, and the parser's faults in the user's words."""

from dataclasses import dataclass

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.errors import CutShortError
from workers.engine.input.parse import grammar
from workers.engine.input.parse.chunks import SLACK, Chunk, Loader
from workers.engine.input.parse.grammar import Fault, Format, Gaps

State = tuple[int, ...]
BETWEEN_RECORDS: State = (0,) * grammar.STATE_SLOTS
AFTER_HEADER: State = (grammar.SEQUENCE_LINE, *BETWEEN_RECORDS[1:])
_IN_SEQUENCE: State = (grammar.SEQUENCE, *BETWEEN_RECORDS[1:])

_USUAL_RECORD_BYTES = 64
_LEAST_RECORD_BYTES = 2
_LIKELY = {0xEF: " (the byte-order mark of a file that was appended?)", ord("I"): " (write inosine as N)"}
_NO_FORMAT = "the file starts with neither '>' nor '@': give FASTA, FASTQ, or nothing but one sequence a line"


@dataclass(frozen=True)
class Fragment:
    """What one chunk holds. Its first and last record may go on in other chunks."""

    before: State
    after: State
    residues: Bytes
    qualities: Bytes
    headers: Bytes
    ends: Ints
    """A column of zeros, and one for each record that ends here."""
    lines: int
    """Line ends passed: all of the chunk's, or those before the fault."""
    gaps: int
    fault: Fault
    byte: int
    """At which parsing stopped."""


@dataclass(frozen=True)
class Parser:
    format: Format
    alphabet: Alphabet
    gaps: Gaps
    keep_qualities: bool
    limits: Limits
    device: Device

    def guess(self, load: Loader) -> tuple[Chunk, Fragment | None]:
        """Parse without waiting for the chunk before, from the state that it probably leaves."""
        chunk = load()
        if chunk.opens:
            return chunk, self.parse(chunk, BETWEEN_RECORDS)
        return chunk, self.parse(chunk, _IN_SEQUENCE) if self.format == Format.FASTA else None

    def parse(self, chunk: Chunk, before: State) -> Fragment:
        text, size = chunk.text, chunk.size
        if chunk.last:
            text[size] = ord("\n")
            size += 1
        pools = self.device.buffers
        residues = self.device.staging.take(chunk.size + SLACK)
        headers = pools["headers"].take(chunk.size + SLACK)
        qualities = pools["qualities"].take(chunk.size + SLACK) if self.keep_qualities else text[:0]
        form, rule = self.format.value, self.gaps.value  # Numba types an enum in Python, at every call
        for record_bytes in (_USUAL_RECORD_BYTES, _LEAST_RECORD_BYTES):
            state = np.array(before, np.int64)
            room = size // record_bytes + 3
            ends = pools["ends"].take(grammar.END_ROWS * room * 8).view(np.int64).reshape(-1, room)
            fault, at, lines, r, q, h, records, gaps = grammar.parse(
                text, size, chunk.closes, form, self.alphabet is Alphabet.PROTEIN, rule,
                self.limits.max_header_bytes, state, residues, qualities, headers, ends,
            )  # fmt: skip
            if fault != Fault.ENDS_FULL:
                break
        if not fault and chunk.last and state[grammar.PHASE] != grammar.BETWEEN_RECORDS:
            ended_with_newline = chunk.size > 0 and text[chunk.size - 1] == ord("\n")
            fault, lines = Fault.CUT, lines - 1 - int(ended_with_newline)
        return Fragment(
            before=before,
            after=tuple(state.tolist()),
            residues=residues[:r],
            qualities=qualities[:q],
            headers=headers[:h],
            ends=ends[:, : records + 1].copy(),
            lines=lines,
            gaps=gaps,
            fault=fault,
            byte=int(text[at]) if fault else 0,
        )

    def error(self, fragment: Fragment, first_line: int) -> InputError:
        """For a fragment that has a fault."""
        kind = CutShortError if fragment.fault == Fault.CUT else InputError
        return kind(self._explain(fragment.fault, fragment.byte), line=first_line + fragment.lines)

    def _explain(self, fault: Fault, byte: int) -> str:
        shown = repr(chr(byte)) if byte in range(32, 127) else f"byte 0x{byte:02X}"
        shown += _LIKELY.get(byte, "")
        return {
            Fault.NO_HEADER: f"a record should start here with '@', not with {shown}",
            Fault.HEADER_BYTE: "a header holds a zero byte, so the file is corrupt",
            Fault.HEADER_LENGTH: f"a header is over the limit of {self.limits.name('max_header_bytes')}",
            Fault.RESIDUE: self._explain_residue(chr(byte), shown),
            Fault.INNER_BLANK: "a blank interrupts the sequence, which only FASTA allows",
            Fault.QUALITY_BYTE: "the qualities hold a blank or a character outside '!' to '~'",
            Fault.QUALITY_LENGTH: "the qualities are not as long as the sequence",
            Fault.CUT: "the file ends inside a record, so it is cut short or lacks qualities",
            Fault.GAP: f"{shown} could be an alignment's gap or an unknown base: set gaps=drop to leave such "
            "characters out, or gaps=unknown to keep their places, so that coordinates are the file's",
            Fault.NUMBER: "the line has a number that is no sequence's position: is this a file of qualities, or "
            "a header that lacks its '>'?",
            Fault.HEADER_COMMENTED_OUT: "the header above is commented out, but its letters are not, and would "
            "join the record before: comment them out too, or delete them",
        }[fault]

    def _explain_residue(self, character: str, shown: str) -> str:
        if character.isascii() and (character.isalpha() or character == "*"):
            cause = f"{shown} is not a nucleotide letter"
            if self.format == Format.BARE:
                return f"{cause}, and {_NO_FORMAT}"
            return f"{cause}: this looks like a protein, where DNA is needed, or a header that lacks its '>' or '@'"
        if self.format == Format.BARE:
            return f"{shown} is not a sequence letter, and {_NO_FORMAT}"
        if character in ">@":
            return f"{shown} inside a sequence: a line is missing or two are joined, or formats are mixed"
        return f"{shown} is not a sequence letter"
