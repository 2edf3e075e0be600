"""An oligo as vendors and papers print it, to its bases."""

import re
import unicodedata
from collections.abc import Iterator

from workers.engine.contract.errors import InputError
from workers.engine.input.alphabets import IUPAC
from workers.engine.input.panels.modifications import NAME, SPACER, base_of, base_of_code

MAX_OLIGO = 2000
"""Characters. A longer record of FASTA is a gene or a genome, and has no notation."""
PASSES_FOR_BASES = r"[rmd][ACGTUN]|(?:TAMRA|MGB)\x00"
"""Notation that is all IUPAC letters, as the reader leaves it."""

_MOST_REPEATED = 200

_LETTERS = "".join(IUPAC) + "I"
_LETTER = f"[{_LETTERS}{_LETTERS.lower()}]"
_CODE_FOR = {frozenset(bases): letter for letter, bases in IUPAC.items() if letter not in "UX"}
_PRIMES = '\u2018\u2019\u201b\u201c\u201d\u2032\u2033\u2035\u02b9\u02bc\u02c8\u02ca\u00b4\u0384`"'
_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u2060\ufeff\u00ae\u2122"  # and the marks of trade names
_TYPOGRAPHY = str.maketrans(dict.fromkeys(_PRIMES, "'") | dict.fromkeys(_DASHES, "-") | dict.fromkeys(_INVISIBLE))

_PLAIN = re.compile(f"[{''.join(IUPAC)}]*|[{''.join(IUPAC).lower()}]*")
_TRIPLETS = re.compile(
    rf"(?<![A-Za-z]){_LETTER}{{3}}([ -])(?:{_LETTER}{{3}}\1)+{_LETTER}{{1,3}}(?![A-Za-z\d])",
)
DIRECTION = r"(?P<start>[53])'? ?(?:-*>|-+|to|\u2192) ?(?!(?P=start))[53]'"
_TOKEN = re.compile(
    rf"""
      (?P<direction>\(?{DIRECTION.replace(" ", "[ ]")}\)?)
    | (?P<name>(?<![A-Za-z]){NAME.replace(" ?", "[ ]?")}(?![A-Za-z])|TAMRA(?![A-Za-z]))
    | (?P<end>[53][ ]?'+|^[53](?=[ ]?-)|(?<=[ -])[53]$)
    | /(?P<code>[^/]{{1,30}})/
    | (?P<group>(?:(?<![A-Za-z])[dr])?(?P<open>[\[({{])(?P<inside>[^\])}}]{{1,200}})[\])}}]
        (?P<times>\d{{1,3}}(?![\d']))?)
    | (?P<ellipsis>(?<![.-])\.\.\.(?![.-]))
    | (?P<gap>[.-]+)
    | (?P<mark>[*+]|(?<![A-Za-z])p(?=[ACGTU]))
    | (?P<blank>[ ])
    | (?P<letters>(?:(?!TAMRA(?![A-Za-z]))(?:{_LETTER}|f(?=[ACGTU])))+)
    | (?P<other>[^\W_]+|.)
    """,
    re.VERBOSE,
)
_SUGAR = re.compile(r"[rmdf](?=[ACGTUIN])")
_SURELY_SUGAR = re.compile(
    r"(?:[rmd][ACGTUIN]){2}|[rmd]U|f[ACGTU]"  # in a row, or as no ambiguity code is
    r"|[*+]|/[5i3]"  # beside more of IDT's notation
    r"|(?:^|[-'])[rmd][ACGT]|[rmd][ACGT](?:$|-)"  # at an end
)
_TWO_PRIMERS = re.compile(f"{_LETTER}{{15,40}} {_LETTER}{{15,40}}")


def bases(printed: str, keep_gaps: bool = False, backward: bool = False) -> str:
    """From 5' to 3'.

    With `keep_gaps`, dashes and dots stay unless something else shows that this is an oligo. `backward` says that
    it is written from 3' to 5', unless it says otherwise itself.
    """
    if _PLAIN.fullmatch(printed):
        return printed[::-1] if backward else printed
    text = plainly(printed)
    joined = _TRIPLETS.sub(_join_triplets, text)
    if not keep_gaps:
        _check_blanks(joined)
    sugars = _has_sugars(text)
    pieces = list(_pieces(joined, sugars))
    letters = [at for at, (kind, _) in enumerate(pieces) if kind == "bases"]
    if not letters:
        if keep_gaps and all(kind == "gap" for kind, _ in pieces):
            return text
        raise InputError("it has no bases")
    before, within, after = pieces[: letters[0]], pieces[letters[0] : letters[-1] + 1], pieces[letters[-1] + 1 :]
    if keep_gaps and not sugars and all(kind in ("bases", "gap") for kind, _ in pieces):
        found = _without_inosine("".join(piece for _, piece in pieces))
        return found[::-1] if backward else found
    for kind, piece in within:
        if kind == "end":
            raise InputError(f"it has a {piece}' end among its bases: give each oligo on its own")
        if kind == "spacer":
            raise InputError(f"no certain number of bases lies across {piece!r}: give each side of it on its own")
        if kind == "gap" and piece != "-":
            raise InputError(f"{piece!r} could stand for any number of bases, or for none: write N for each")
    found = _without_inosine("".join(piece for kind, piece in within if kind == "bases"))
    return found[::-1] if _is_backward(before, after, backward) else found


def plainly(text: str) -> str:
    """Without a word processor's quotes, dashes and blanks."""
    return " ".join(unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).split())


def known_share(letters: str) -> float:
    """Words and proteins can be spelled in IUPAC letters, but few of theirs are these."""
    return sum(map(letters.upper().count, "ACGTUN")) / max(len(letters), 1)


def unreadable(name: str, printed: str, error: InputError, line: int) -> InputError:
    shown = " ".join(printed[:60].split()) + "\N{HORIZONTAL ELLIPSIS}" * (len(printed) > 60)
    return InputError(f"{name} ({shown}) can't be read for sure: {error.cause}", line=line)


def _pieces(text: str, sugars: bool) -> Iterator[tuple[str, str]]:
    """What each token is, and its bases or else its text."""
    last_base, room = "", len(text) + _MOST_REPEATED
    for token in _TOKEN.finditer(text):
        kind, piece = str(token.lastgroup), token[0]
        if kind == "letters":
            _check_word(token, text)
            kind, piece = "bases", _SUGAR.sub("", piece) if sugars else piece
        elif kind in ("name", "code", "group"):
            base = (
                _group(token, last_base)
                if kind == "group"
                else (base_of_code if kind == "code" else base_of)(token[kind])
            )
            if base is None:
                raise InputError(
                    f"{piece!r} is no known modification: write the bases that it stands for, or delete it"
                )
            kind, piece = ("spacer", piece) if base == SPACER else ("bases", base) if base else ("label", piece)
        elif kind == "end":
            piece = piece[0]
        elif kind == "direction":
            piece = token["start"]
        elif kind == "ellipsis":
            raise InputError("'...' joins two sequences, or leaves bases out: give each part on its own")
        elif kind == "other":
            raise InputError(_explain(piece, text))
        if (room := room - len(piece)) < 0:
            raise InputError(f"its repeats add more than {_MOST_REPEATED} bases: write them out")
        if kind != "blank":
            last_base = piece[-1] if kind == "bases" else ""
            yield kind, piece


def _group(token: re.Match[str], last_base: str) -> str | None:
    """What brackets hold: a count, a choice, a mix, a modification, or bases."""
    inside, times = token["inside"].strip(), int(token["times"] or 1)
    if token["open"] == "{" and re.fullmatch(r"[1-9]\d{0,2}", inside):
        return (last_base * (int(inside) - 1) or None) if last_base else None
    choice = re.fullmatch(r"[ACGTU](?: ?[/,|] ?[ACGTU]){1,3}", inside, re.IGNORECASE)
    if choice or (token["open"] == "[" and not token["times"] and re.fullmatch(r"(?!.*(.).*\1)[ACGT]{2,4}", inside)):
        return _CODE_FOR[frozenset(re.sub(r"\W", "", inside).upper().replace("U", "T"))] * times
    if one := re.fullmatch(rf"(?:[+rmdf](?=[A-Z]))?({_LETTER})\*?|({_LETTER})\d?:\d{{8}}", inside):
        return (one[1] or one[2]) * times
    if re.fullmatch(rf"[ACGTUNacgtun]{{{1 if token['times'] else 5},}}", letters := inside.replace(" ", "")):
        return letters * times
    if token["times"]:
        return None
    if token[0][0] in "dr" and _PLAIN.fullmatch(letters):
        return letters
    base = base_of(inside)
    return base_of(inside[1:].lstrip("'-")) if base is None and inside[:1] in ("5", "3") else base


def _join_triplets(run: re.Match[str]) -> str:
    triplets = run[0].split(run[1])
    for end in (triplets[0], triplets[-1]):
        if len(end) == 3 and base_of(end) == "":
            raise InputError(f"{end!r} could be a label or three bases: delete it, or write the bases without breaks")
    return "".join(triplets)


def _has_sugars(text: str) -> bool:
    """Whether `rG` and `mG` are one base each. Some write ambiguity codes in lower case, and then they are two."""
    words = " ".join(token[0] for token in _TOKEN.finditer(text) if token.lastgroup == "letters")
    if not (first := _SUGAR.search(words)):
        return False
    lower_case = set(filter(str.islower, _SUGAR.sub("", words)))
    if _SURELY_SUGAR.search(text) and lower_case <= set("acgtun"):
        return True
    if lower_case:
        return False
    letter, base = first[0], words[first.end()]
    raise InputError(
        f"{letter + base!r} could be a modified {base}, or the IUPAC letter {letter.upper()} and then {base}: "
        f"write {base} or {letter.upper()}{base}"
    )


def _check_word(token: re.Match[str], text: str) -> None:
    """An unknown label may be spelled in IUPAC letters."""
    word, around = token[0], text[token.start() - 1 : token.start()] + text[token.end() : token.end() + 1]
    odd = len(re.sub("[ACGTUN]", "", _SUGAR.sub("", word).upper()))
    if "-" in around and "--" not in text and len(word) <= 8 and odd >= 2:
        raise InputError(f"{word!r} could be a label or bases: delete it, or the dash beside it")


def _check_blanks(text: str) -> None:
    if _TWO_PRIMERS.fullmatch(text):
        raise InputError("it could be one sequence or two: delete the blank, or give each on its own")
    words = text.split()
    for word in (words[0], words[-1]) if len(words) > 1 else ():
        if (
            re.fullmatch(f"{_LETTER}{{1,8}}", word)
            and known_share(_SUGAR.sub("", word)) < 0.7
            and base_of(word) is None
        ):
            raise InputError(f"{word!r} could be a word or bases: delete it, or the blank beside it")


def _without_inosine(letters: str) -> str:
    if "I" in letters.upper() and known_share(re.sub("[.Ii-]", "", letters)) <= 0.5:
        raise InputError("it looks like a protein or a word, where DNA is needed")
    return letters.replace("I", "N").replace("i", "n")


def _is_backward(before: list[tuple[str, str]], after: list[tuple[str, str]], unmarked: bool) -> bool:
    votes = {piece == "3" for kind, piece in before if kind in ("end", "direction")}
    votes |= {piece == ("5" if kind == "end" else "3") for kind, piece in after if kind in ("end", "direction")}
    if len(votes) > 1:
        raise InputError("its 5' and 3' marks disagree: write it from 5' to 3'")
    return votes.pop() if votes else unmarked


def _explain(piece: str, text: str) -> str:
    if piece[0].isdigit():
        return f"{piece!r} is no base: if it counts bases, write them out, and else delete it"
    if piece[0].isalpha() and text.replace(" ", "").rstrip("*").isalpha():
        return f"{piece[0]!r} is not a nucleotide letter, so this looks like a protein or a name, where DNA is needed"
    return f"{piece[:20]!r} is neither a nucleotide letter nor part of a known modification: leave only the bases"
