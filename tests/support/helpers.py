from collections import defaultdict
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from workers.engine.contract.job import Input, Job, Limits
from workers.engine.contract.pipeline import execute
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.parse import chunks
from workers.engine.input.qualities import OffsetCheck
from workers.engine.input.reader import Reader
from workers.engine.kinds import KINDS

COMPLEMENT = str.maketrans("ACGTURYSWKMBDHVNX", "TGCAAYRSWMKVHDBNN")


def reverse_complement(sequence):
    return sequence.upper().translate(COMPLEMENT)[::-1]


def dna(rng, length, letters="ACGT"):
    return "".join(rng.choices(letters, k=length))


def fasta(sequences, prefix="r"):
    return "".join(f">{prefix}{i}\n{sequence}\n" for i, sequence in enumerate(sequences))


def fastq(sequences, qualities, prefix="r"):
    records = enumerate(zip(sequences, qualities, strict=True))
    return "".join(f"@{prefix}{i}\n{sequence}\n+\n{quality}\n" for i, (sequence, quality) in records)


def saved(folder, name, content, identity=None):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Input(name, path, identity)


def chunk_size(size):
    return patch.object(chunks, "chunk_bytes_for", return_value=size)


@contextmanager
def memory_budget(device, size):
    with patch.object(device, "memory_budget", size + device.memory_budget - device.working_memory):
        yield


def read(device, file, limits=None, **options):
    """Each record's name, letters and qualities."""
    records = []
    for batch in Reader(file, Alphabet.NUCLEOTIDE, limits or Limits(), device, OffsetCheck(33), **options):
        letters, qualities = (
            [None] * len(batch) if text is None else text.tobytes().decode().split("\0")[:-1]
            for text in (batch.residues, batch.qualities)
        )
        assert batch.lengths.tolist() == list(map(len, letters))
        records += zip(batch.names(np.arange(len(batch))).to_pylist(), letters, qualities, strict=True)
    return records


def run(kind, device, inputs, limits=None, **params):
    """A job's tables as lists of tuples, with its summary, warnings and progress."""
    kind, tables, progress = KINDS[kind], defaultdict(list), []
    schemas = {table.name: table.schema for table in kind.tables}

    def emit(table, batch):
        batch.validate(full=True)
        assert batch.schema == schemas[table]
        tables[table] += zip(*batch.to_pydict().values(), strict=True)

    job = Job(kind, inputs, kind.params(**params), limits or Limits())
    outcome = execute(job, device, emit, progress.append)
    return SimpleNamespace(
        **{name: tables[name] for name in schemas},
        summary=outcome.summary,
        warnings=outcome.warnings,
        progress=progress,
    )
