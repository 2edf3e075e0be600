"""Small jobs for the pool, each with the answer that one process gives."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute
from workers.engine.device import open_device
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Files, Synthetic, fasta
from workers.engine.output.batches import Batches
from workers.engine.output.formats import Result
from workers.engine.output.renderings import find_format


class Answer(NamedTuple):
    tables: dict[str, bytes]
    """Those with rows, as TSV."""
    summary: dict[str, Any] | None
    warnings: list[str]
    error: str | None


@dataclass(frozen=True, eq=False)
class Case:
    kind: str
    files: Files
    params: dict[str, Any]

    @cached_property
    def expected(self) -> Answer:
        """On the CPU, with no service."""
        kind, tables = KINDS[self.kind], defaultdict[str, list[pa.RecordBatch]](list)
        params = kind.params.model_validate(self.params)
        with TemporaryDirectory() as folder:
            inputs = defaultdict(list)
            for role, files in self.files.items():
                for name, text in files.items():
                    Path(folder, role + name).write_text(text)
                    inputs[role].append(Input(name, Path(folder, role + name)))
            try:
                outcome = execute(Job(kind, inputs, params), open_device("cpu"), lambda t, rows: tables[t].append(rows))
            except InputError as error:
                return Answer({}, None, [], error.cause)

        def read(table: str, /, *, columns: Collection[str] = ()) -> Batches:
            return iter(tables[table])

        result = Result(params, outcome.summary, read, read)
        texts = {table: b"".join(find_format(kind, table, "tsv").write(result)) for table in tables}
        return Answer(texts, outcome.summary.model_dump(mode="json"), outcome.warnings, None)


TINY = Case("kmers", {"reads": {"r.fa": ">r\nACGTACGTAC\n"}}, {"k": 3})


def divisible(kind: str, records: int = 8) -> Case:
    """Its computing outweighs its reading even on a GPU, and grows with `records`."""
    draw = Synthetic(records)
    if kind == "search":
        queries = [draw.protein(draw.randrange(100, 500)) for _ in range(20 * records)]
        targets = [draw.diverge(draw.choice(queries), 0.3) for _ in queries]
    else:
        queries = [draw.dna(8000 if kind == "align" else 25_000) for _ in range(records)]
        targets = [draw.mutate(query, 0.1) for query in queries]
    roles = {"queries": queries, "targets": targets}
    files = {role: {"a.fa": fasta({f"{role}{i}": each for i, each in enumerate(own)})} for role, own in roles.items()}
    files["queries"]["control.fa"] = ""  # for a warning
    return Case(kind, files, {"max_hits": 1} if kind == "search" else {})


SPREADING_KINDS = ("align", "search", "compare")


def mixture() -> list[Case]:
    """Every kind's example, those that can be spread, and one with a bad file."""
    examples = (
        Case(kind.name, resolve_name(kind.example.maker)(), kind.example.params.model_dump(mode="json"))
        for kind in KINDS.values()
    )
    cut = Case("kmers", {"reads": {"cut.fq": "@read\nACGT\n+\nII"}}, {})
    return [*examples, *map(divisible, SPREADING_KINDS), cut]
