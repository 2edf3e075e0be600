"""FASTA, FASTQ and bare sequences as one state machine, which can stop and resume at any byte."""

from enum import IntEnum

from workers.engine.arrays import Bytes, Ints
from workers.engine.jit import compiled, inlined
from workers.engine.sequences.batch import TERMINATOR
from workers.engine.sequences.simd import take_run


class Format(IntEnum):
    FASTA = 0
    FASTQ = 1
    BARE = 2


class Fault(IntEnum):
    NONE = 0
    ENDS_FULL = 1
    NO_HEADER = 2
    HEADER_BYTE = 3
    HEADER_LENGTH = 4
    RESIDUE = 5
    INNER_BLANK = 6
    QUALITY_BYTE = 7
    QUALITY_LENGTH = 8
    CUT = 9


# Phases. A tail is the blanks that may end a line where blanks may not interrupt it.
BETWEEN_RECORDS, HEADER, SEQUENCE_LINE, SEQUENCE, SEQUENCE_TAIL, PLUS, QUALITY, QUALITY_TAIL = range(8)

# Slots of the state, which one chunk hands to the next. All are 0 between records.
PHASE, AFTER_CR, HEADER_BYTES, QUALITIES_OWED, QUALITY_LINES, STATE_SLOTS = range(6)

# Rows of `ends`, which has a column of zeros and then one for each finished record.
RESIDUE_END, HEADER_END, LAST_LINE, END_ROWS = range(4)

_NUL, _TAB, _LF, _CR, _SPACE = b"\0\t\n\r "
_AT, _GREATER, _PLUS, _STAR, _DASH, _DOT = b"@>+*-."

_NUCLEOTIDES = (0x20, *b"adghkkmnry")
_LETTERS = (0x20, *b"az")
_QUALITIES = (0, *b"!~")
_PRINTABLE = (0, _SPACE, 0xFF)


@compiled
def parse(
    text: Bytes,
    size: int,
    closes: bool,
    form: Format,
    protein: bool,
    max_header: int,
    state: Ints,
    residues: Bytes,
    qualities: Bytes,
    headers: Bytes,
    ends: Ints,
) -> tuple[Fault, int, int, int, int, int, int]:
    """Parse `text[:size]` from `state`, and leave there the state at its end.

    `closes` says that a FASTA record cannot go on past this text. Qualities are checked, and kept
    if their buffer isn't empty. Returns the fault, the byte and the line (from 0) where parsing
    stopped, and how many residues, qualities, header bytes and records were written.
    """
    phase, header_bytes = state[PHASE], state[HEADER_BYTES]
    owed, quality_lines = state[QUALITIES_OWED], state[QUALITY_LINES]
    keep_qualities = len(qualities) > 0
    at = 1 if state[AFTER_CR] and size and text[0] == _LF else 0
    line = r = q = h = records = 0
    fault = Fault.NONE
    ends[RESIDUE_END, 0] = ends[HEADER_END, 0] = ends[LAST_LINE, 0] = 0

    while True:
        if phase == SEQUENCE:
            if protein:
                run = take_run(text, at, size, _LETTERS, True, residues, r)
            else:
                run = take_run(text, at, size, _NUCLEOTIDES, True, residues, r)
            at, r = at + run, r + run
            if form == Format.FASTQ:
                owed += run
        elif phase == QUALITY:
            run = take_run(text, at, size, _QUALITIES, keep_qualities, qualities, q)
            at, q, owed = at + run, q + run, owed - run
            if owed < 0:
                fault = Fault.QUALITY_LENGTH
                break
        elif phase == HEADER or phase == PLUS:
            run = take_run(text, at, size, _PRINTABLE, phase == HEADER, headers, h)
            at, header_bytes = at + run, header_bytes + run
            if phase == HEADER:
                h += run
            if header_bytes > max_header:
                fault = Fault.HEADER_LENGTH
                break

        finished = False
        byte = text[at]
        if at == size:
            if not (closes and form == Format.FASTA and phase != BETWEEN_RECORDS):
                break
            finished = True
        elif byte == _LF or byte == _CR:
            at += 2 if byte == _CR and at + 1 < size and text[at + 1] == _LF else 1
            line += 1
            header_bytes = 0
            if phase >= PLUS:
                finished = owed == 0
                quality_lines += phase != PLUS
                phase = QUALITY
            elif phase != BETWEEN_RECORDS:
                finished = form == Format.BARE
                phase = SEQUENCE_LINE
        elif phase == HEADER or phase == PLUS:
            if byte == _NUL:
                fault = Fault.HEADER_BYTE
                break
            if phase == HEADER:
                headers[h] = byte
                h += 1
            at, header_bytes = at + 1, header_bytes + 1
        elif byte == _SPACE or byte == _TAB:
            at += 1
            if phase == QUALITY:
                phase = QUALITY_TAIL
            elif phase == SEQUENCE and form != Format.FASTA:
                phase = SEQUENCE_TAIL
        elif phase == BETWEEN_RECORDS:
            if form == Format.BARE:
                phase = SEQUENCE
            elif byte == (_AT if form == Format.FASTQ else _GREATER):
                phase, at = HEADER, at + 1
            else:
                fault = Fault.NO_HEADER
                break
        elif phase == SEQUENCE_LINE:
            if form == Format.FASTQ and byte == _PLUS:
                phase, at = PLUS, at + 1
            elif form == Format.FASTA and byte == _GREATER:
                finished = True
            else:
                phase = SEQUENCE
        elif phase == SEQUENCE and form == Format.FASTA and (byte == _DASH or byte == _DOT):
            at += 1
        elif phase == SEQUENCE and protein and byte == _STAR:
            residues[r] = byte
            at, r, owed = at + 1, r + 1, owed + (form == Format.FASTQ)
        else:
            fault = _misplaced(phase, quality_lines)
            break

        if finished:
            if records + 1 == ends.shape[1]:
                fault = Fault.ENDS_FULL
                break
            residues[r] = TERMINATOR
            if keep_qualities:
                qualities[q] = TERMINATOR
            r, q = r + 1, q + 1
            records += 1
            ends[RESIDUE_END, records], ends[HEADER_END, records], ends[LAST_LINE, records] = r, h, line
            phase, quality_lines = BETWEEN_RECORDS, 0

    state[PHASE], state[HEADER_BYTES] = phase, header_bytes
    state[QUALITIES_OWED], state[QUALITY_LINES] = owed, quality_lines
    if size:
        state[AFTER_CR] = text[size - 1] == _CR and not closes
    if fault == Fault.QUALITY_LENGTH:
        line -= quality_lines
    return fault, at, line, r, q if keep_qualities else 0, h, records


@inlined
def _misplaced(phase: int, quality_lines: int) -> Fault:
    if phase == SEQUENCE:
        return Fault.RESIDUE
    if phase == SEQUENCE_TAIL:
        return Fault.INNER_BLANK
    # A blank on a later quality line is most likely the next header, reached for want of qualities.
    return Fault.QUALITY_LENGTH if phase == QUALITY_TAIL and quality_lines else Fault.QUALITY_BYTE


@compiled
def last_record_start(text: Bytes, form: Format) -> int:
    """Where the last record in `text` starts, or 0.

    Certain for FASTA and bare sequences. Wrapped qualities can imitate a FASTQ record, so there it
    is a guess: a line that starts with `@`, before a line of letters.
    """
    for at in range(len(text) - 1, 0, -1):
        if not _ends_line(text[at - 1]) or _ends_line(text[at]):
            continue
        if form == Format.BARE or (form == Format.FASTA and text[at] == _GREATER):
            return at
        if form == Format.FASTQ and text[at] == _AT and _letters_follow(text, at):
            return at
    return 0


@inlined
def _ends_line(byte: int) -> bool:
    return byte == _LF or byte == _CR


@inlined
def _letters_follow(text: Bytes, at: int) -> bool:
    while at < len(text) and not _ends_line(text[at]):
        at += 1
    while at < len(text) and _ends_line(text[at]):
        at += 1
    start = at
    while at < len(text) and _LETTERS[1] <= text[at] | _LETTERS[0] <= _LETTERS[2]:
        at += 1
    return at > start and (at == len(text) or _ends_line(text[at]))
