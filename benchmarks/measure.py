"""Timing one row against the service."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import psutil
import pyarrow.compute as pc

from app.cli.console import CommandError
from benchmarks.constructed import Figures
from benchmarks.host import PeakDeviceMemory, PeakMemory, device_memory
from benchmarks.inputs import Inputs
from benchmarks.rows.row import JobRow
from benchmarks.service import SEQWARP, Service
from seqwarp import Error, Job
from seqwarp.paths import CHUNK_BYTES
from workers.engine.kinds import KINDS
from workers.engine.kinds.search.spec import HITS, SEARCH
from workers.engine.output.renderings import find_format, format_names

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
            with PeakMemory([self._service.api_processes()]) as memory:
                start = time.perf_counter()
                file_id = self._store(path)
                seconds = time.perf_counter() - start
            self._uploads[path] = Upload(file_id, size, seconds, memory.bytes)
        return self._uploads[path]

    def repeat(self, row: JobRow, sampled: Iterable[int] = ()) -> Repeat:
        """Time one job, from its submission to its stored result. `sampled` rows add their scores."""
        files = self._files(row)
        with PeakMemory(self._service.worker_processes()) as memory, PeakDeviceMemory() as on_device:
            start = time.perf_counter()
            job_id = self._run(row.kind, files, row.params)
            seconds = time.perf_counter() - start
        with self._succeeded(job_id) as job:
            scores = score_figures({number: self._score(job, number) for number in sampled})
            hits = self._hits(job) if row.kind == SEARCH.name and not row.tally else {}
            figures = self._figures(row, job) | scores | hit_figures(hits)
            return Repeat(seconds, memory.bytes, on_device.bytes, figures, hits)

    def command(self, name: str, row: JobRow) -> Repeat:
        """Time `run` or `submit` as a whole process that writes a file. The memory is that process's alone."""
        address, device = self._service.address, self._service.device
        with TemporaryDirectory() as temporary:
            folder, environment = Path(temporary), dict(os.environ)
            if name == "submit":  # with no notes of earlier uploads, it sends the files again
                environment |= {"SEQWARP_URL": address.url, "XDG_CACHE_HOME": temporary}
                environment |= {"SEQWARP_API_KEY": address.key} if address.key else {}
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

    def through_client(self, row: JobRow) -> Repeat:
        """Time the Python client in this process, from files on disk to the main table in Arrow."""
        with TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):  # as for `submit`
            arguments: dict[str, Any] = {"device": self._service.device, "timeout": self._timeout, **row.params}
            for role, file in row.files.items():
                paths = self._inputs.paths(file)
                arguments[role] = [_afresh(path, Path(folder)) for path in paths] if role == row.fresh_role else paths
            with PeakMemory([[psutil.Process()]]) as memory:
                start = time.perf_counter()
                job = self._client.run(row.kind, **arguments)
                job.table().to_arrow()
                if job.outputs:
                    job.save_outputs(Path(folder, "out"))
                seconds = time.perf_counter() - start
        for made in job, *job.input_files:
            with suppress(Error):  # two roles may share a file
                made.delete()
        return Repeat(seconds, memory.bytes, 0, _counts(job.summary or {}), {})

    def as_batch(self, row: JobRow) -> Repeat:
        """Time a batch whose one sample has all the files of the first role, which are already uploaded."""
        role, files = KINDS[row.kind].roles[0].name, self._files(row)
        names = ";".join(path.name for path in self._inputs.paths(row.files[role]))
        sheet = self._client.upload(("sheet.csv", f'sample,fastq_1\nonly,"{names}"\n'.encode()))
        body = {"kind": row.kind, "sample_sheet": sheet.id, "files": files.pop(role), "inputs": files}
        body |= {"params": row.params, "device": self._service.device}
        with PeakMemory(self._service.worker_processes()) as memory, PeakDeviceMemory() as on_device:
            start = time.perf_counter()
            batch = self._client.request("POST", "/v1/batches", params={"wait": self._timeout}, json=body).json()
            seconds = time.perf_counter() - start
        [job] = self._client.batch(batch["id"]).jobs()
        with self._succeeded(job.id):
            return Repeat(seconds, memory.bytes, on_device.bytes, _counts(job.summary or {}), {})

    def downloads(self, row: JobRow) -> Iterator[Download]:
        """The job's result in each format that its parameters allow, once each."""
        kind = KINDS[row.kind]
        formats = [find_format(kind, None, name) for name in format_names(kind)]
        formats = [each for each in formats if all(row.params.get(name, True) for name in each.wants)]
        formats = [each for each in formats if set(each.table.needs) <= {*each.wants, *row.params}]
        params = row.params | {name: True for each in formats for name in each.wants}
        with self._succeeded(self._run(row.kind, self._files(row), params)) as job:
            for each in formats:
                start = time.perf_counter()
                size = sum(map(len, job.table(each.table.name).stream(each.name)))
                yield Download(each.name, size, time.perf_counter() - start)

    def _store(self, path: Path) -> str:
        """In one request, as curl would."""
        with path.open("rb") as file:
            chunks, headers = iter(partial(file.read, CHUNK_BYTES), b""), {"Content-Length": str(path.stat().st_size)}
            file_id = self._client.request(
                "POST", "/v1/files", params={"name": path.name}, headers=headers, content=chunks
            ).json()["id"]
        self.callback(self._delete, f"/v1/files/{file_id}")
        return str(file_id)

    def _run(self, kind: str, files: Mapping[str, list[str]], params: Mapping[str, object]) -> str:
        """In one request, which waits. Return the job's id."""
        body = {"inputs": files, "params": params, "device": self._service.device}
        answer = self._client.request("POST", f"/v1/jobs/{kind}", params={"wait": self._timeout}, json=body)
        return str(answer.json()["id"])

    @contextmanager
    def _succeeded(self, job_id: str) -> Iterator[Job]:
        try:
            if not (job := self._client.job(job_id)).ended:
                raise TimeoutError(f"still {job.status} after {self._timeout:g} s")
            yield job.raise_for_status()
        finally:
            self._delete(f"/v1/jobs/{job_id}")  # which also stops it

    def _files(self, row: JobRow) -> dict[str, list[str]]:
        return {
            role: [
                self._upload_afresh(path) if role == row.fresh_role else self.upload(path).id
                for path in self._inputs.paths(name)
            ]
            for role, name in row.files.items()
        }

    def _upload_afresh(self, original: Path) -> str:
        with TemporaryDirectory() as folder:
            return self._store(_afresh(original, Path(folder)))

    def _figures(self, row: JobRow, job: Job) -> Figures:
        figures = _counts(job.summary or {})
        if row.tally:
            figures |= row.tally(job.table(HITS.name, columns=["query", "target"]).to_arrow())
        for name in row.answer.keys() - figures.keys():
            table, column = name.split(".")
            figures[name] = pc.sum(job.table(table, columns=column).to_arrow()[column], min_count=0).as_py()
        if row.stores:
            table, field = row.stores
            if (rows := job.table(table).count()) != figures[field]:
                raise ValueError(f"the {table} table has {rows:,} rows, but {field} is {figures[field]:,}")
        return figures

    def _hits(self, job: Job) -> HitScores:
        rows = job.table(HITS.name, columns=["query", "target", "score"])
        return {(row["query"], row["target"]): row["score"] for row in rows}

    def _score(self, job: Job, number: int) -> int:
        [row] = job.table(offset=number, limit=1)
        return int(row["score"])

    def _delete(self, path: str) -> None:
        with suppress(Error):  # a server that has died has failed its row already
            self._client.request("DELETE", path)
