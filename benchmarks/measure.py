"""Timing one row against the service."""

import io
import secrets
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.cli.client import check_succeeded
from app.cli.console import CommandError
from benchmarks.constructed import Figures
from benchmarks.host import PeakMemory
from benchmarks.inputs import Inputs
from benchmarks.rows import JobRow
from benchmarks.service import Service
from workers.engine.search.spec import HITS, SEARCH
from workers.store.records.jobs import Job

HitScores = dict[tuple[str, str], int]
"""By the names of query and target."""


@dataclass(frozen=True)
class Upload:
    id: str
    size: int
    seconds: float
    peak_memory: int


@dataclass(frozen=True)
class Repeat:
    seconds: float
    peak_memory: int
    figures: Figures
    hits: HitScores


def score_figures(scores: dict[int, int]) -> Figures:
    return {f"the score of row {number}": score for number, score in scores.items()}


def hit_figures(hits: HitScores) -> Figures:
    return {f"the score of {query} with {target}": score for (query, target), score in hits.items()}


class Bench(ExitStack):
    """Uploads each file once. On exit, deletes them all."""

    def __init__(self, service: Service, inputs: Inputs, timeout: float) -> None:
        super().__init__()
        self._service, self._client, self._inputs, self._timeout = service, service.client, inputs, timeout
        self._uploads: dict[str, Upload] = {}

    def upload(self, name: str) -> Upload:
        if name not in self._uploads:
            path = self._inputs.path(name)
            size = path.stat().st_size
            with path.open("rb") as file, PeakMemory([self._service.api_processes()]) as memory:
                start = time.perf_counter()
                file_id = self._client.upload(path.name, file, size)
                seconds = time.perf_counter() - start
            self.callback(self._delete, f"/v1/files/{file_id}")
            self._uploads[name] = Upload(file_id, size, seconds, memory.bytes)
        return self._uploads[name]

    def repeat(self, row: JobRow, sampled: Iterable[int] = ()) -> Repeat:
        """Time one job, from its submission to its stored result. `sampled` rows add their scores."""
        files = {
            role: [self._upload_afresh(self._inputs.path(name)) if role == row.fresh_role else self.upload(name).id]
            for role, name in row.files.items()
        }
        with PeakMemory(self._service.worker_processes()) as memory:
            start = time.perf_counter()
            job = self._client.submit(row.kind, files, row.params, self._service.device, wait=self._timeout)
            seconds = time.perf_counter() - start
        try:
            if not job.ended:
                raise TimeoutError(f"still {job.status} after {self._timeout:g} s")
            check_succeeded(job)
            scores = score_figures({number: self._score(job, number) for number in sampled})
            hits = self._hits(job) if row.kind == SEARCH.name else {}
            return Repeat(seconds, memory.bytes, self._figures(row, job) | scores | hit_figures(hits), hits)
        finally:
            self._delete(f"/v1/jobs/{job.id}")  # which also stops it

    def _upload_afresh(self, fasta: Path) -> str:
        """The same names and sequences under a digest that no worker has seen."""
        text = fasta.read_bytes().replace(b"\n", f" {secrets.token_hex(8)}\n".encode(), 1)
        file_id = self._client.upload(fasta.name, io.BytesIO(text), len(text))
        self.callback(self._delete, f"/v1/files/{file_id}")
        return file_id

    def _figures(self, row: JobRow, job: Job) -> Figures:
        figures = {name: value for name, value in (job.summary or {}).items() if isinstance(value, int)}
        for name in row.answer.keys() - figures.keys():
            table, column = name.split(".")
            figures[name] = pc.sum(self._read(job, table, column)[column], min_count=0).as_py()
        if row.stores:
            table, field = row.stores
            result = self._client.request("GET", f"/v1/jobs/{job.id}/result", params={"table": table, "limit": 0})
            if (rows := int(result.headers["X-Total-Count"])) != figures[field]:
                raise ValueError(f"the {table} table has {rows:,} rows, but {field} is {figures[field]:,}")
        return figures

    def _hits(self, job: Job) -> HitScores:
        rows = self._read(job, HITS.name, "query", "target", "score").to_pylist()
        return {(row["query"], row["target"]): row["score"] for row in rows}

    def _read(self, job: Job, table: str, *columns: str) -> pa.Table:
        parquet = pa.BufferReader(b"".join(self._client.download(job, table, "parquet")))
        return pq.read_table(parquet, columns=list(columns))

    def _score(self, job: Job, number: int) -> int:
        query = {"format": "json", "offset": number, "limit": 1}
        [row] = self._client.request("GET", f"/v1/jobs/{job.id}/result", params=query).json()
        return int(row["score"])

    def _delete(self, path: str) -> None:
        with suppress(CommandError):  # a server that has died has failed its row already
            self._client.request("DELETE", path)
