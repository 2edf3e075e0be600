"""FASTA, FASTQ and bare sequences as one state machine, which can stop and resume at any byte."""

from enum import IntEnum

from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.batch import TERMINATOR
from workers.engine.input.parse.runs import take_run


class Format(IntEnum):
    FASTA = 0
    FASTQ = 1
    BARE = 2
    # These are transcoded to one of the first two.
    BAM = 3
    GENBANK = 4
    EMBL = 5


class Gaps(IntEnum):
    """What becomes of `-` and `.` outside FASTQ."""

    REFUSE = 0
    DROP = 1
    UNKNOWN = 2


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
    GAP = 10
    NUMBER = 11
    HEADER_COMMENTED_OUT = 12


# Phases. Any line may end in blanks, but only in FASTA may letters follow them.
BETWEEN_RECORDS, HEADER, SEQUENCE_LINE, SEQUENCE, AFTER_BLANK = range(5)
# In FASTA that was pasted from a flat file: `  61 acgtacgtac gt`, `acgtacgtac gt   72`, and the closing `//`.
LEADING_NUMBER, AFTER_NUMBER, TRAILING_NUMBER, SLASHES = range(5, 9)
PLUS, QUALITY, QUALITY_TAIL = range(9, 12)

# Within a comment line. The phase waits for its end.
NO_COMMENT, COMMENT_START, COMMENT_TEXT = range(3)

# Slots of the state, which one chunk hands to the next. All are 0 between records.
PHASE, AFTER_CR, HEADER_BYTES, QUALITIES_OWED, QUALITY_LINES, COMMENT, BLANKS, HEADLESS, STATE_SLOTS = range(9)

# Rows of `ends`, which has a column of zeros and then one for each finished record.
RESIDUE_END, HEADER_END, LAST_LINE, END_ROWS = range(4)

_NUL, _TAB, _LF, _CR, _SPACE = b"\0\t\n\r "
_AT, _GREATER, _PLUS, _STAR, _DASH, _DOT, _HASH, _SEMICOLON, _SLASH, _ZERO, _NINE, _N, _X = b"@>+*-.#;/09NX"
_NO_BREAK_LEAD, _NO_BREAK = "\N{NO-BREAK SPACE}".encode()
_ORIGIN = tuple(b"ORIGIN")
_BLANKS_BEFORE_NUMBER = 2
"""On its line. With fewer, it is more likely part of a header that lacks its `>`."""

_NUCLEOTIDES = (0x20, *b"adghkkmnry")
_LETTERS = (0x20, *b"az")
_QUALITIES = (0, *b"!~")
_PRINTABLE = (0, _SPACE, 0xFF)


@compiled
def parse(
    text: Bytes,
    size: int,
    closes: bool,
    form: int,
    protein: bool,
    gaps: int,
    max_header: int,
    state: Ints,
    residues: Bytes,
    qualities: Bytes,
    headers: Bytes,
    ends: Ints,
) -> tuple[Fault, int, int, int, int, int, int, int]:
    """Parse `text[:size]` from `state`, and leave there the state at its end.

    `closes` says that a FASTA record cannot go on past this text. Qualities are checked, and kept
    if their buffer isn't empty. Returns the fault, the byte and the line (from 0) where parsing
    stopped, and how many residues, qualities, header bytes and records were written, and gaps met.
    """
    phase, header_bytes = state[PHASE], state[HEADER_BYTES]
    owed, quality_lines = state[QUALITIES_OWED], state[QUALITY_LINES]
    comment, blanks, headless = state[COMMENT], state[BLANKS], state[HEADLESS]
    keep_qualities = len(qualities) > 0
    at = 1 if state[AFTER_CR] and size and text[0] == _LF else 0
    line = r = q = h = records = gaps_met = 0
    fault = Fault.NONE
    ends[RESIDUE_END, 0] = ends[HEADER_END, 0] = ends[LAST_LINE, 0] = 0

    while True:
        if comment:
            pass
        elif phase == SEQUENCE:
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
            if phase == LEADING_NUMBER or phase == AFTER_NUMBER:
                fault = Fault.NUMBER
                break
            at += 2 if byte == _CR and at + 1 < size and text[at + 1] == _LF else 1
            line += 1
            header_bytes = comment = blanks = 0
            if phase >= PLUS:
                finished = owed == 0
                quality_lines += phase != PLUS
                phase = QUALITY
            elif phase != BETWEEN_RECORDS:
                finished = form == Format.BARE
                phase = SEQUENCE_LINE
        elif comment:
            if comment == COMMENT_START and not (_is_blank(byte) or _opens_comment(byte)):
                comment = COMMENT_TEXT
                headless |= byte == _GREATER and phase == SEQUENCE_LINE
            at += 1
        elif phase == HEADER or phase == PLUS:
            if byte == _NUL:
                fault = Fault.HEADER_BYTE
                break
            if phase == HEADER:
                headers[h] = byte
                h += 1
            at, header_bytes = at + 1, header_bytes + 1
        elif _is_blank(byte):
            at += 1
            if form == Format.FASTA and phase != BETWEEN_RECORDS:
                blanks = min(blanks + (byte != _NO_BREAK_LEAD), _BLANKS_BEFORE_NUMBER)
            if phase == QUALITY:
                phase = QUALITY_TAIL
            elif phase == SEQUENCE:
                phase = AFTER_BLANK
            elif phase == LEADING_NUMBER:
                phase = AFTER_NUMBER
        elif phase == BETWEEN_RECORDS:
            if _opens_comment(byte):
                comment = COMMENT_START
            elif form == Format.BARE:
                phase = SEQUENCE
            elif byte == (_AT if form == Format.FASTQ else _GREATER):
                phase, at = HEADER, at + 1
            else:
                fault = Fault.NO_HEADER
                break
        elif phase == SEQUENCE_LINE:
            if form == Format.FASTQ:
                phase, at = (PLUS, at + 1) if byte == _PLUS else (SEQUENCE, at)
            elif byte == _GREATER:
                finished = True
            elif _opens_comment(byte) or _is_origin(text, at, size):
                comment = COMMENT_START
            elif headless:
                fault = Fault.HEADER_COMMENTED_OUT
                break
            else:
                phase = LEADING_NUMBER if _is_digit(byte) else SLASHES if byte == _SLASH else SEQUENCE
        elif _is_digit(byte) and (phase == LEADING_NUMBER or phase == TRAILING_NUMBER):
            at += 1
        elif _is_digit(byte) and phase == AFTER_BLANK and blanks == _BLANKS_BEFORE_NUMBER:
            phase = TRAILING_NUMBER
        elif phase == AFTER_BLANK and form == Format.FASTA:
            phase = SEQUENCE
        elif phase == AFTER_NUMBER and not _is_digit(byte):
            phase, blanks = SEQUENCE, 0
        elif phase == SLASHES and byte == _SLASH:
            at += 1
        elif phase == SEQUENCE and form != Format.FASTQ and (byte == _DASH or byte == _DOT):
            if gaps == Gaps.REFUSE:
                fault = Fault.GAP
                break
            residues[r] = _X if protein else _N
            at, r, gaps_met = at + 1, r + (gaps == Gaps.UNKNOWN), gaps_met + 1
        elif phase == SEQUENCE and (byte == _DOT or (protein and byte == _STAR)):
            residues[r] = _N if byte == _DOT else byte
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
            phase = BETWEEN_RECORDS
            quality_lines = blanks = headless = 0

    state[PHASE], state[HEADER_BYTES] = phase, header_bytes
    state[QUALITIES_OWED], state[QUALITY_LINES] = owed, quality_lines
    state[COMMENT], state[BLANKS], state[HEADLESS] = comment, blanks, headless
    if size:
        state[AFTER_CR] = text[size - 1] == _CR and not closes
    if fault == Fault.QUALITY_LENGTH:
        line -= quality_lines
    return fault, at, line, r, q if keep_qualities else 0, h, records, gaps_met


@inlined
def _is_blank(byte: int) -> bool:
    """A no-break space is both its bytes in UTF-8, and the second alone in Windows-1252."""
    return byte == _SPACE or byte == _TAB or byte == _NO_BREAK_LEAD or byte == _NO_BREAK


@inlined
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _NINE


@inlined
def _opens_comment(byte: int) -> bool:
    return byte == _HASH or byte == _SEMICOLON


@inlined
def _is_origin(text: Bytes, at: int, size: int) -> bool:
    """GenBank's line before a sequence. It may look ahead, since no chunk ends so soon after a header."""
    same = 0
    while same < len(_ORIGIN) and at + same < size and text[at + same] == _ORIGIN[same]:
        same += 1
    return same == len(_ORIGIN)


@inlined
def _misplaced(phase: int, quality_lines: int) -> Fault:
    if phase == SEQUENCE or phase == SLASHES:
        return Fault.RESIDUE
    if LEADING_NUMBER <= phase <= TRAILING_NUMBER:
        return Fault.NUMBER
    if phase == AFTER_BLANK:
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
