"""Orders of events that real workers cannot be made to repeat, played against a real Redis."""

import pytest
from rq import Queue

from workers.engine.kinds import KINDS
from workers.runtime import janitor, queues, recovery
from workers.runtime.lifecycle import Lifecycle, Result
from workers.runtime.recovery import Rescuer
from workers.runtime.submission import Submission, submit, why_stuck
from workers.store import database
from workers.store.blobs import Blobs
from workers.store.errors import ConflictError, NotReadyError
from workers.store.records.jobs import TableRecord
from workers.store.records.keys import Key
from workers.store.records.workers import WorkerRecord
from workers.store.results import WrittenTable


@pytest.fixture
def lifecycle(settings, monkeypatch):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    return Lifecycle(settings)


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


@pytest.mark.parametrize("stale_commits_first", [True, False])
def test_a_worker_past_its_lease_cannot_store_a_result(lifecycle, monkeypatch, stale_commits_first):
    frozen, rescuer = join(lifecycle, "frozen"), join(lifecycle, "rescuer")
    job = accept(lifecycle)
    stale = lifecycle.claim(job.id, frozen)
    Rescuer(lifecycle).requeue_lost()
    assert lifecycle.claim(job.id, rescuer) is None

    with monkeypatch.context() as patch:
        patch.setattr(queues, "LEASE_SECONDS", 0)
        assert lifecycle.renew(stale, 0.5)
    Rescuer(lifecycle).requeue_lost()
    fresh = lifecycle.claim(job.id, rescuer)
    assert not lifecycle.renew(stale, 0.9)
    for attempt in (stale, fresh) if stale_commits_first else (fresh, stale):
        lifecycle.succeed(attempt, write_result(lifecycle, attempt))

    job = lifecycle.store.jobs.find(job.id)
    assert [lifecycle.store.results.read(job, table, 0, 1) for table in job.tables] == [b"\2", b"\2"]
    assert not lifecycle.store.blobs.path(f"tables/{stale.name}").exists()


def test_recovery_that_comes_too_late_spares_the_result(lifecycle):
    worker = join(lifecycle, "slow")
    attempt = lifecycle.claim(accept(lifecycle).id, worker)
    lifecycle.succeed(attempt, write_result(lifecycle, attempt))
    lifecycle.crash(attempt, "it seemed dead")
    job = lifecycle.store.jobs.find(attempt.job.id)
    assert (job.status, lifecycle.store.results.read(job, "kmers", 0, 1)) == ("succeeded", b"\1")


def test_a_ticket_that_was_popped_but_never_claimed_goes_back_first(lifecycle):
    ids = [accept(lifecycle).id for _ in range(2)]
    Queue.lmove(lifecycle.store.redis, lifecycle.queues["cpu"].key, None)
    assert lifecycle.queues.waiting("cpu") == ids[1:]
    Rescuer(lifecycle).requeue_lost()
    assert lifecycle.queues.waiting("cpu") == ids


def test_handing_a_job_back_is_no_crash(lifecycle):
    worker = join(lifecycle, "worker")
    job, behind = accept(lifecycle), accept(lifecycle)
    for _ in range(4):
        lifecycle.hand_back(lifecycle.claim(job.id, worker))
    lifecycle.crash(lifecycle.claim(job.id, worker), "once")
    assert lifecycle.queues.waiting("cpu") == [job.id, behind.id]


def test_auto_means_a_gpu_while_the_pool_has_one(lifecycle):
    cpu = join(lifecycle, "cpu")
    join(lifecycle, "gpu", "gpu")
    auto, insistent = accept(lifecycle), accept(lifecycle, "gpu")
    Rescuer(lifecycle).adopt("cpu")
    assert lifecycle.queues.waiting("gpu") == [auto.id, insistent.id]

    join(lifecycle, "gpu", "gpu", state="failed", error="no CuPy")
    Rescuer(lifecycle).adopt("cpu")
    assert [lifecycle.queues.waiting(name) for name in ("gpu", "cpu")] == [[insistent.id], [auto.id]]
    with pytest.raises(ConflictError):
        accept(lifecycle, "gpu")
    lifecycle.store.pool.leave(cpu.id)
    with pytest.raises(NotReadyError, match="no CuPy"):
        accept(lifecycle)


def test_a_job_is_stuck_only_if_no_worker_that_it_allows_is_sound(lifecycle):
    auto, insistent = accept(lifecycle), accept(lifecycle, "gpu")
    cpu, gpu = join(lifecycle, "cpu"), join(lifecycle, "gpu", "gpu", state="failed", error="no CuPy")
    assert why_stuck(auto, [cpu, gpu]) is None
    assert "no CuPy" in why_stuck(insistent, [cpu, gpu])
    assert "asks for a GPU" in why_stuck(insistent, [cpu])


@pytest.mark.parametrize("steps", range(3))
def test_a_job_deleted_in_any_state_leaves_nothing(lifecycle, settings, monkeypatch, steps):
    worker = join(lifecycle, "worker")
    before = set(lifecycle.store.redis.keys())
    job = accept(lifecycle)
    if steps > 0:
        attempt = lifecycle.claim(job.id, worker)
        result = write_result(lifecycle, attempt)
    if steps > 1:
        lifecycle.succeed(attempt, result)
    with monkeypatch.context() as killed_after_commit:
        killed_after_commit.setattr(Blobs, "delete", lambda *_: None)
        apply(lifecycle, lifecycle.delete_in, job)
    janitor.sweep(lifecycle)
    lasting = {b"rq:queues", b"seqwarp:jobs-ended", b"seqwarp:job-seconds", *lifecycle.store.redis.keys("*:audit*")}
    assert set(lifecycle.store.redis.keys()) - before <= lasting
    assert on_disk(settings) == []


def test_a_page_is_found_however_thinly_indexes_overlap(lifecycle):
    client = lifecycle.store.redis
    for step in (2, 3):
        client.zadd(f"index{step}", {f"{i:05}": 0 for i in range(0, 30_000, step)})
    assert database.page(client, ["index2", "index3"], "00013", 2) == (["00012", "00006"], "00006")
    client.zadd("index5", {f"{i:05}": 0 for i in [0, *range(1, 10_000, 2)]})
    assert database.page(client, ["index2", "index5"], None, 1) == (["00000"], None)
