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
        a, b = (pc.index_in(rows[side], names).to_numpy() for side in ("file_a", "file_b"))
        matrix[a, b] = matrix[b, a] = rows["snps"].fill_null(NO_DISTANCE).to_numpy()
    return files, matrix


def phylip(result: Result) -> Iterator[bytes]:
    """Always the whole matrix. Names lose what would break the Newick of a tree that is made from it."""
    files, matrix = distance_matrix(result)
    if (missing := (matrix == NO_DISTANCE).sum(axis=1)).any():
        raise InputError(
            f"PHYLIP needs every distance, but {files[missing.argmax()]} shares too little with another file or with "
            "the targets: leave it out, or take the distances as TSV"
        )
    rows = zip(as_words(files, r"[\s():;,\[\]']"), matrix, strict=True)
    lines = (f"{name:10} {' '.join(map(str, row.tolist()))}\n".encode() for name, row in rows)
    return chain([f"{len(files)}\n".encode()], lines)
