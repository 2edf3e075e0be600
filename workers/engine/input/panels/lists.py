"""Oligos in FASTA or one to a line, rewritten as their bases. Each stays on its line, for the reader's messages."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Ints
from workers.engine.input.panels import columns, oligos
from workers.engine.input.panels.rows import has_content

NAME_AMONG_BASES = f"(?:^|[A-Z]){columns.GENE_NAME.pattern}"
"""A name that lacks its `>`, as the reader leaves it."""

_LONGEST_NAME, _SHORTEST_OLIGO = 8, 12
SHORT_LINE_AMID_BASES = re.compile(
    rb"\n[ \t]*[A-Za-z]{2,%d}[ \t\r]*\n\s*[A-Za-z]{%d}" % (_LONGEST_NAME, _SHORTEST_OLIGO)
)
"""Wrapping leaves none, so it may be a name."""
_PASTED = re.compile(r"ORIGIN|\d+\s+[A-Za-z]{10}|.*\s\d\d+$")
"""A line of a flat file, whose position numbers the reader skips."""


def is_header(line: str) -> bool:
    return line.lstrip().startswith(">")


def rewrite_fasta(lines: Sequence[str]) -> str:
    rewritten = list(lines)
    for header, end in pairwise([*(at for at, line in enumerate(lines) if is_header(line)), len(lines)]):
        body = [at for at in range(header + 1, end) if has_content(lines[at])]
        printed = "".join(lines[at].strip() + " " for at in body).strip()
        commented_header = any(is_header(lines[at].lstrip("#; ")) for at in range(header + 1, max(body, default=0)))
        if not body or _PASTED.match(lines[body[0]].strip()) or commented_header:
            continue
        for at, following in pairwise(body[1:]):
            line, is_long = lines[at].strip(), len(lines[following].strip()) >= _SHORTEST_OLIGO
            if is_long and 1 < len(line) <= _LONGEST_NAME and line.isalpha() and oligos.known_share(line) < 1:
                raise _stray_name(line, at)
        if len(printed) > oligos.MAX_OLIGO:
            continue
        for at in body if len(body) > 1 else ():
            if columns.GENE_NAME.fullmatch(name := lines[at].strip()) and not lines[at - 1].strip().islower():
                raise _stray_name(name, at)
        try:
            bases = oligos.bases(printed, keep_gaps=True)
        except InputError as error:
            name = lines[header].strip()[1:].strip()[:60]
            raise oligos.unreadable(f"signature {name!r}", printed, error, body[0] + 1) from error
        if bases != printed.replace(" ", ""):
            for at in body:
                rewritten[at] = bases if at == body[0] else ""
    return "\n".join(rewritten)


def rewrite_lines(lines: Sequence[str]) -> str:
    filled = [(at, _unquoted(line.strip())) for at, line in enumerate(lines) if has_content(line)]
    if any(is_header(line) for _, line in filled):
        raise InputError(
            "text comes before the first '>' header: delete it, or start it with '#'", line=filled[0][0] + 1
        )
    title = next((place for place, (_, line) in enumerate(filled[:5]) if columns.is_sequence_title(line)), None)
    backward = False
    if title is not None and not any(columns.may_be_sequence(line) for _, line in filled[:title]):
        backward, filled = columns.is_backward(filled[title][1]), filled[title + 1 :]

    rewritten = [""] * len(lines)
    # Even names that are all A, C, G and T give themselves away by taking turns with the oligos.
    short = [len(line) <= _LONGEST_NAME for _, line in filled]
    take_turns = len(filled) > 2 and short == [True, False] * (len(filled) // 2)
    for (at, line), (_, following) in pairwise([*filled, (0, "")]):
        if take_turns or _is_name(line, following):
            raise _stray_name(line, at)
        if _is_wrapped(line, following):
            raise InputError("an oligo goes on in the next line: join the two", line=at + 1)
        try:
            rewritten[at] = oligos.bases(line, keep_gaps=len(line.split()) == 1, backward=backward)
        except InputError as error:
            raise oligos.unreadable("the line", line, error, at + 1) from error
    return "\n".join(rewritten)


def _unquoted(line: str) -> str:
    """It may be a CSV file's only column."""
    return line[1:-1].strip() or line if line[0] == line[-1] == '"' else line


def may_have_names(lengths: Ints) -> bool:
    """Whether any could be a name, of some lines that are all IUPAC letters."""
    return bool(np.any(lengths == 4) or np.any((lengths[:-1] <= _LONGEST_NAME) & (lengths[1:] > lengths[:-1])))


def _is_name(line: str, following: str) -> bool:
    """Many genes' names are spelled in IUPAC letters."""
    if columns.GENE_NAME.fullmatch(line):
        return True
    if len(following) <= len(line):
        return False
    if len(line) > _LONGEST_NAME:
        return not line.isalpha() and oligos.known_share(line) < 0.5 and not columns.may_be_sequence(line)
    if len(following) < _SHORTEST_OLIGO:
        return oligos.known_share(line) < 0.5 < oligos.known_share(following)
    # A restriction site is written as its neighbours are.
    return not re.fullmatch("[acgtun]{4,}" if following.islower() else "[ACGTUN]{4,}", line)


def _stray_name(name: str, at: int) -> InputError:
    return InputError(
        f"{name[:60]!r} looks like a name, and not like a sequence: start each name with '>', or put it before its "
        "sequence on one line, with a tab between",
        line=at + 1,
    )


def _is_wrapped(line: str, following: str) -> bool:
    if line[0] != "5":
        return False
    ends, next_ends = (re.findall("[53]'", oligos.plainly(each)) for each in (line, following))
    return ends == ["5'"] and next_ends == ["3'"]
