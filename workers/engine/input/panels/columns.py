"""Which of a table's columns hold sequences, and which their names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from workers.engine.contract.errors import InputError
from workers.engine.input.panels import oligos

GENE_NAME = re.compile("[a-z]{3}[A-Z]")
"""A bacterial one, such as `tnaA`, whose letters may all be IUPAC's."""

_SAMPLED_CELLS = 200
_LEAST_BASES, _SURE_BASES = 4, 6
_NOTHING = re.compile(r"[-./?\u2013\u2014]*|n\.?/?a\.?|n\.?d\.?|none|null|nan", re.IGNORECASE)
_SEQUENCE_WORDS = r"seq(?:uences?|s)?|oligo(?:nucleotide)?s?|primers?|bases|dna|rna"
_SEQUENCE = rf"{_SEQUENCE_WORDS}|probes?|adapt[eo]rs?|barcodes?|index(?:es)?|signatures?|forward|reverse|fwd|rev"
_BY_PRODUCT = r"amplicons?|product|template|insert|target|context|complement|revcomp|rc|notes?|comments?|description"
_NAMES = (
    r"(?:primer|oligo|seq|sequence|probe) ?(?:name|id)|^names?$",
    r"names?|id",
    r"primers?|oligos?|probes?|adapt[eo]rs?|barcodes?|index|signatures?|label|enzyme",
    r"genes?|target|assay|locus|marker|amplicon",
)
"""Best first."""
_NO_NAME = r"plate|pool|well|order|lot|scale|purification|user|customer"
_DIRECTION = r"direction|orientation|strand|type|f r"


def as_bases(cell: str) -> str:
    """Empty if it is something else."""
    with suppress(InputError):
        if oligos.known_share(bases := oligos.bases(cell)) > 0.5:
            return bases
    return ""


def resembles_sequence(cell: str, least: int = _SURE_BASES) -> bool:
    """Even one that can't be read, which must be refused and not passed over."""
    return len(as_bases(cell)) >= least or _has_run_of_bases(cell)


def may_be_sequence(cell: str) -> bool:
    return resembles_sequence(cell, _LEAST_BASES)


def _has_run_of_bases(cell: str) -> bool:
    letters = re.sub(r"[ *+]|[rm](?=[ACGU])", "", cell)
    return any(
        len(re.findall("[ACGTU]", word, re.IGNORECASE)) >= max(8, 0.75 * len(word))
        for word in re.findall("[A-Za-z]{8,}", letters)
    )


def is_nothing(cell: str) -> bool:
    return bool(_NOTHING.fullmatch(cell))


def is_title(cell: str) -> bool:
    return any(_says(cell, words) for words in (_SEQUENCE, *_NAMES)) and not _has_run_of_bases(cell)


def is_sequence_title(cell: str) -> bool:
    """Says nothing but that sequences follow."""
    return bool(re.fullmatch(rf"(?:(?:{_SEQUENCE}|to|[53]) ?)+", _words(cell))) and is_title(cell)


def _words(title: str) -> str:
    return " ".join(re.findall(r"[a-z]+|\d+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title[:200]).lower()))


def _says(title: str, words: str) -> bool:
    return bool(re.search(rf"\b(?:{words})\b", _words(title)))


def is_backward(title: str) -> bool:
    direction = re.search(oligos.DIRECTION, oligos.plainly(title))
    return bool(direction and direction["start"] == "3")


@dataclass(frozen=True, eq=False)
class Column:
    number: int
    title: str
    cells: list[str]

    @cached_property
    def sample(self) -> list[str]:
        filled = [cell for cell in self.cells if not is_nothing(cell)]
        return filled[:: len(filled) // _SAMPLED_CELLS + 1]

    @cached_property
    def backward(self) -> bool:
        return is_backward(self.title)

    @property
    def suffix(self) -> str:
        """What tells it from other columns of sequences: `Forward` of `Forward primer (5'-3')`."""
        title = re.sub(rf"\(.*\)|{oligos.DIRECTION}", "", oligos.plainly(self.title[:200]))
        words = re.findall(r"[^\W_]+", title)
        return "_".join([word for word in words if not re.fullmatch(_SEQUENCE_WORDS, word.lower())] or words)

    def holds_sequences(self, least: int) -> bool:
        found = sum(resembles_sequence(cell, least) for cell in self.sample)
        return found > 0 and (2 * found >= len(self.sample) or _says(self.title, _SEQUENCE))

    def merit_as_names(self) -> tuple[int, bool, bool, int, int]:
        rank = next((at for at, words in enumerate(_NAMES) if _says(self.title, words)), len(_NAMES))
        if rank and _says(self.title, _NO_NAME):
            rank = len(_NAMES) + 1
        wordy = any(re.search(r"[^\W\d_]", cell) for cell in self.sample)
        wells = all(re.fullmatch(r"[A-P]\d\d?", cell) for cell in self.sample)
        distinct = len(set(self.cells) - {""})
        # Without a title to go by, what differs from row to row matters more than how it looks.
        return -rank, wordy, 2 * distinct > len(self.cells) and not wells, distinct, -self.number


def sequence_columns(columns: Sequence[Column]) -> tuple[list[Column], list[Column]]:
    """Those with signatures, and those with other sequences, such as the amplicons of primers."""
    found = [column for column in columns if column.holds_sequences(_SURE_BASES)]
    if not found:  # restriction sites, beside names that may be spelled like bases
        short = [column for column in columns if column.holds_sequences(_LEAST_BASES)]
        return short[-1:], []
    # A barcode's name may have its bases in it.
    found = [column for column in found if not _is_names(column)] or found
    wanted = [column for column in found if not _says(column.title, _BY_PRODUCT)] or found
    return wanted, [column for column in found if column not in wanted]


def _is_names(column: Column) -> bool:
    if column.title:
        return _says(column.title, r"names?|id") and not any(map(as_bases, column.sample))
    return column.number == 0 and not any(map(as_bases, column.sample))


def name_columns(others: Sequence[Column], sequences: Sequence[Column]) -> list[Column | None]:
    """For each column of sequences: the same for all, unless each follows one of its own."""
    others = [column for column in others if column.sample]
    if _is_bed(others, sequences):
        return [others[3]]
    starts = [-1, *(column.number for column in sequences)]
    own = [
        _best([other for other in others if start < other.number < column.number])
        for start, column in zip(starts, sequences, strict=False)
    ]
    if len(own) > 1 and all(
        column and _could_name(column) and (not column.title or is_title(column.title)) for column in own
    ):
        return own
    if own[0] and not own[0].title and _could_name(own[0]):
        return [own[0]] * len(sequences)
    best = _best(others)
    usable = best and (_could_name(best) or (best is own[0] and len(set(best.cells)) == len(best.cells)))
    return [best if usable else None] * len(sequences)


def direction_column(others: Sequence[Column]) -> Column | None:
    return next((column for column in others if _says(column.title, _DIRECTION)), None)


def _best(columns: Sequence[Column]) -> Column | None:
    return max(columns, key=Column.merit_as_names, default=None)


def _could_name(column: Column) -> bool:
    rank, wordy, *_ = column.merit_as_names()
    return -rank < 2 or (wordy and -rank <= len(_NAMES))


def _is_bed(others: Sequence[Column], sequences: Sequence[Column]) -> bool:
    """As ARTIC's schemes have it, with the sequence after BED's six."""
    if [column.number for column in sequences] != [6] or [column.number for column in others[:4]] != [0, 1, 2, 3]:
        return False
    return all(cell.isdigit() for column in others[1:3] for cell in column.sample) and not others[3].title
