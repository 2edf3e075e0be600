"""A distance matrix in relaxed PHYLIP, from the tables `genomes` and `distances`."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Ints
from workers.engine.output.formats import Result

NO_DISTANCE = -1
_SIDES = "file_a", "file_b"


def genome_files(result: Result) -> list[str]:
    return [file for rows in result.whole("genomes") for file in rows["file"].to_pylist()]


def as_words(names: list[str], forbidden: str) -> list[str]:
    """With `_` for each character of a class. Names that were different stay so."""
    given, words = set(names), dict[str, None]()
    for name in names:
        word = re.sub(forbidden, "_", name) or "_"
        while word in words or (word != name and word in given):
            word += "_"
        words[word] = None
    return list(words)


def distance_matrix(result: Result) -> tuple[list[str], Ints]:
    files = genome_files(result)
    matrix, names = np.zeros((len(files), len(files)), np.int64), pa.array(files, pa.string())
    for rows in result.whole("distances"):
        a, b = (pc.index_in(rows[side], names).to_numpy() for side in _SIDES)
        matrix[a, b] = matrix[b, a] = rows["snps"].fill_null(NO_DISTANCE).to_numpy()
    return files, matrix


def phylip(result: Result) -> Iterator[bytes]:
    """Of all files, or of those in the rows that a filter chose. Names lose what would break a tree's Newick."""
    files, matrix = distance_matrix(result)
    if result.numbers:
        named = {name for rows in result.page("distances") for side in _SIDES for name in rows[side].to_pylist()}
        kept = np.flatnonzero([file in named for file in files])
        files, matrix = [files[each] for each in kept], matrix[np.ix_(kept, kept)]
    if (missing := (matrix == NO_DISTANCE).sum(axis=1)).any():
        raise InputError(
            f"PHYLIP needs every distance, but {files[missing.argmax()]} shares too little with another file or with "
            "the targets: leave it out, or take the distances as TSV"
        )
    rows = zip(as_words(files, r"[\s():;,\[\]']"), matrix, strict=True)
    lines = (f"{name:10} {' '.join(map(str, row.tolist()))}\n".encode() for name, row in rows)
    return chain([f"{len(files)}\n".encode()], lines)
