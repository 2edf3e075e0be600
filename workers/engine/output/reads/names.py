"""What the files that a job gives back are called."""

import re
from collections import Counter
from collections.abc import Sequence

_COMPRESSED = re.compile(r"\.(gz|bgz|bgzf|bz2|xz|zst|zstd)$", re.IGNORECASE)
_REWRITTEN = {"fastq": "u?bam", "fasta": "gb|gbk|gbff|genbank|embl"}
_SEPARATOR = re.compile(r"[/\\]")
_MOST_STEM_BYTES = 240
"""File systems take names of 255 bytes."""


def output_names(inputs: Sequence[str]) -> list[str]:
    """The inputs' names, ending in `.gz`. Each is different, and names a file in any one folder.

    Where base names are shared, in any letter case, their folders go before them, and then a number.
    """
    paths = [[part for part in _SEPARATOR.split(name) if part.strip(".")] or ["reads"] for name in inputs]
    uses = Counter(_stem(path[-1]).casefold() for path in paths)
    names, numbers, taken = [], Counter[str](), set()
    for path in paths:
        name = stem = _stem(path[-1] if uses[_stem(path[-1]).casefold()] == 1 else "_".join(path))
        while name.casefold() in taken:
            numbers[stem] += 1
            name = f"{numbers[stem] + 1}_{stem}"
        taken.add(name.casefold())
        names.append(f"{name}.gz")
    return names


def _stem(name: str) -> str:
    name = _COMPRESSED.sub("", name)
    for written, read in _REWRITTEN.items():
        name = re.sub(rf"\.({read})$", f".{written}", name, flags=re.IGNORECASE)
    return name.encode()[-_MOST_STEM_BYTES:].decode(errors="ignore")
