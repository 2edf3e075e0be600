"""The moves of an API and its workers, made by hand on a `Lifecycle`."""

from workers.engine.kinds import KINDS
from workers.runtime.jobs.lifecycle import Result
from workers.runtime.jobs.submission import Submission, submit
from workers.store.output.results import WrittenTable
from workers.store.records import new_id
from workers.store.records.jobs import JobRecord, TableRecord
from workers.store.records.keys import Key
from workers.store.records.workers import WorkerRecord


def join(lifecycle, name, queue="cpu", **fields):
    worker = WorkerRecord(id=name, host="here", pid=1, queue=queue, gpu=None, device=queue, **fields)
    lifecycle.store.transact(lambda tx: lifecycle.store.pool.announce(tx, worker))
    return worker


def accept(lifecycle, device="auto"):
    upload = lifecycle.store.files.begin("reads.fa")
    upload.append([memoryview(b"ACGT")])
    kind = KINDS["kmers"]
    return submit(
        lifecycle,
        Submission(
            Key(project="lab", role="submit"), kind, {"reads": [upload]}, kind.params(), {"a": 1}, device, None, None
        ),
    )


def offered(lifecycle, queue="cpu"):
    """The tickets that RQ's workers would pop."""
    return lifecycle.queues[queue].get_job_ids()


def apply(lifecycle, change, job):
    lifecycle.store.transact(lambda tx: change(tx, lifecycle.store.jobs.find(job.id, tx)))


def on_disk(settings):
    return [path.name for folder in ("files", "tables", "scratch") for path in settings.data_dir.glob(f"{folder}/*")]


def write_result(lifecycle, attempt):
    """One table on disk and one for Redis, each holding the attempt's number."""
    content, blob = bytes([attempt.step.claim]), f"tables/{attempt.name}/kmers"
    lifecycle.store.blobs.path(f"scratch/{attempt.name}").mkdir()
    lifecycle.store.blobs.append(blob, [content])
    tables = {
        "kmers": WrittenTable(TableRecord(rows=1, index_start=0, size=1, blob=blob), b""),
        "top": WrittenTable(TableRecord(rows=1, index_start=0, size=1, blob=None), content),
    }
    return Result({}, [], tables, attempt.job.inputs)


def queued(lifecycle, batch=None, project="lab"):
    blank = {"params": {}, "metadata": {}, "inputs": {}, "requested_device": "cpu", "queue": "cpu"}
    job = JobRecord(id=new_id(), project=project, kind="kmers", batch=batch, **blank)
    lifecycle.store.transact(lambda tx: lifecycle.create(tx, job))
    return job
