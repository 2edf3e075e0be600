"""Timing one row against the service."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.cli.client import check_succeeded
from app.cli.console import CommandError
from benchmarks.constructed import Figures
from benchmarks.host import PeakDeviceMemory, PeakMemory, device_memory
from benchmarks.inputs import Inputs
from benchmarks.rows.row import JobRow
from benchmarks.service import SEQWARP, Service
from workers.engine.kinds import KINDS
from workers.engine.kinds.search.spec import HITS, SEARCH
from workers.engine.output.renderings import find_format, format_names
from workers.store.records.jobs import PublicJob

START_SECONDS = 0.3
"""What a command may take before it does anything."""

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
    peak_device_memory: int
    figures: Figures
    hits: HitScores


@dataclass(frozen=True)
class Download:
    format: str
    size: int
    seconds: float


def score_figures(scores: dict[int, int]) -> Figures:
    return {f"the score of row {number}": score for number, score in scores.items()}


def hit_figures(hits: HitScores) -> Figures:
    return {f"the score of {query} with {target}": score for (query, target), score in hits.items()}


def _counts(summary: Mapping[str, Any]) -> Figures:
    counts = {name: value for name, value in summary.items() if isinstance(value, int)}
    if "target_covered" in summary:
        counts["covered"] = round(summary["target_covered"] * summary["target_bases"])
    return counts


def _afresh(path: Path, folder: Path) -> Path:
    """A FASTA file's names and sequences, under a digest that no worker has seen."""
    content, copy = path.read_bytes(), folder / path.name
    if copy.suffix == ".gz":
        copy.write_bytes(content[:4] + secrets.token_bytes(4) + content[8:])  # the header's time
    else:
        copy.write_bytes(content.replace(b"\n", f" {secrets.token_hex(8)}\n".encode(), 1))
    return copy


class Bench(ExitStack):
    """Uploads each file once. On exit, deletes them all."""

    def __init__(self, service: Service, inputs: Inputs, timeout: float) -> None:
        super().__init__()
        self._service, self._client, self._inputs, self._timeout = service, service.client, inputs, timeout
        self._uploads: dict[Path, Upload] = {}

    def upload(self, path: Path) -> Upload:
        if path not in self._uploads:
            size = path.stat().st_size
            with path.open("rb") as file, PeakMemory([self._service.api_processes()]) as memory:
                start = time.perf_counter()
                file_id = self._client.upload(path.name, file, size)
                seconds = time.perf_counter() - start
            self.callback(self._delete, f"/v1/files/{file_id}")
            self._uploads[path] = Upload(file_id, size, seconds, memory.bytes)
        return self._uploads[path]

    def repeat(self, row: JobRow, sampled: Iterable[int] = ()) -> Repeat:
        """Time one job, from its submission to its stored result. `sampled` rows add their scores."""
        files = self._files(row)
        with PeakMemory(self._service.worker_processes()) as memory, PeakDeviceMemory() as on_device:
            start = time.perf_counter()
            job = self._client.submit(row.kind, files, row.params, self._service.device, wait=self._timeout)
            seconds = time.perf_counter() - start
        with self._succeeded(job):
            scores = score_figures({number: self._score(job, number) for number in sampled})
            hits = self._hits(job) if row.kind == SEARCH.name else {}
            figures = self._figures(row, job) | scores | hit_figures(hits)
            return Repeat(seconds, memory.bytes, on_device.bytes, figures, hits)

    def command(self, name: str, row: JobRow) -> Repeat:
        """Time `run` or `submit` as a whole process that writes a file. The memory is that process's alone."""
        settings, device = self._service.settings, self._service.device
        with TemporaryDirectory() as temporary:
            folder, environment = Path(temporary), dict(os.environ)
            if name == "submit":  # with no notes of earlier uploads, it sends the files again
                environment |= {"SEQWARP_URL": settings.url, "XDG_CACHE_HOME": temporary}
                environment |= {"SEQWARP_API_KEY": settings.api_key} if settings.api_key else {}
            elif device == "gpu":
                device = "cuda:0"
            fresh = row.files.get(row.fresh_role or "")
            flags = row.flags(
                lambda file: [_afresh(path, folder) if file == fresh else path for path in self._inputs.paths(file)]
            )
            flags += [f"--device={device}", f"--output={folder}/result.tsv", f"--summary={folder}/summary.json"]
            flags += [f"--out-dir={folder}/out"] if KINDS[row.kind].outputs else []
            others, start = device_memory(), time.perf_counter()
            with (
                subprocess.Popen(
                    [*SEQWARP, name, row.kind, *flags], env=environment, stderr=subprocess.PIPE
                ) as process,
                PeakMemory([[psutil.Process(process.pid)]]) as memory,
                PeakDeviceMemory() as on_device,
            ):
                try:
                    _, errors = process.communicate(timeout=self._timeout)
                    seconds = time.perf_counter() - start
                finally:
                    process.terminate()
            if process.returncode:
                raise CommandError(errors[-200:].decode(errors="replace"))
            figures = _counts(json.loads((folder / "summary.json").read_bytes()))
        return Repeat(seconds, memory.bytes, max(on_device.bytes - others, 0) if name == "run" else 0, figures, {})

    def downloads(self, row: JobRow) -> Iterator[Download]:
        """The job's result in each format that its parameters allow, once each."""
        kind = KINDS[row.kind]
        formats = [find_format(kind, None, name) for name in format_names(kind)]
        formats = [each for each in formats if all(row.params.get(name, True) for name in each.wants)]
        formats = [each for each in formats if set(each.table.needs) <= {*each.wants, *row.params}]
        params = row.params | {name: True for each in formats for name in each.wants}
        job = self._client.submit(row.kind, self._files(row), params, self._service.device, wait=self._timeout)
        with self._succeeded(job):
            for each in formats:
                start = time.perf_counter()
                size = sum(map(len, self._client.download(job, each.table.name, each.name)))
                yield Download(each.name, size, time.perf_counter() - start)

    @contextmanager
    def _succeeded(self, job: PublicJob) -> Iterator[None]:
        try:
            if not job.ended:
                raise TimeoutError(f"still {job.status} after {self._timeout:g} s")
            check_succeeded(job)
            yield
        finally:
            self._delete(f"/v1/jobs/{job.id}")  # which also stops it

    def _files(self, row: JobRow) -> dict[str, list[str]]:
        return {
            role: [
                self._upload_afresh(path) if role == row.fresh_role else self.upload(path).id
                for path in self._inputs.paths(name)
            ]
            for role, name in row.files.items()
        }

    def _upload_afresh(self, original: Path) -> str:
        with TemporaryDirectory() as folder, (path := _afresh(original, Path(folder))).open("rb") as file:
            file_id = self._client.upload(path.name, file, path.stat().st_size)
        self.callback(self._delete, f"/v1/files/{file_id}")
        return file_id

    def _figures(self, row: JobRow, job: PublicJob) -> Figures:
        figures = _counts(job.summary or {})
        for name in row.answer.keys() - figures.keys():
            table, column = name.split(".")
            figures[name] = pc.sum(self._read(job, table, column)[column], min_count=0).as_py()
        if row.stores:
            table, field = row.stores
            result = self._client.request("GET", f"/v1/jobs/{job.id}/result", params={"table": table, "limit": 0})
            if (rows := int(result.headers["X-Total-Count"])) != figures[field]:
                raise ValueError(f"the {table} table has {rows:,} rows, but {field} is {figures[field]:,}")
        return figures

    def _hits(self, job: PublicJob) -> HitScores:
        rows = self._read(job, HITS.name, "query", "target", "score").to_pylist()
        return {(row["query"], row["target"]): row["score"] for row in rows}

    def _read(self, job: PublicJob, table: str, *columns: str) -> pa.Table:
        parquet = pa.BufferReader(b"".join(self._client.download(job, table, "parquet")))
        return pq.read_table(parquet, columns=list(columns))

    def _score(self, job: PublicJob, number: int) -> int:
        query = {"format": "json", "offset": number, "limit": 1}
        [row] = self._client.request("GET", f"/v1/jobs/{job.id}/result", params=query).json()
        return int(row["score"])

    def _delete(self, path: str) -> None:
        with suppress(CommandError):  # a server that has died has failed its row already
            self._client.request("DELETE", path)
