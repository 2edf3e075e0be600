"""Orders of events that real workers cannot be made to repeat, played against a real Redis."""

import asyncio
import os
import random
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from fastapi import Request
from rq import Queue

from app.api.http.credentials import admit
from app.api.http.watching import Watcher
from app.api.schemas import JobResponse
from workers.engine.kinds import KINDS
from workers.runtime.jobs import queues, recovery
from workers.runtime.jobs.lifecycle import Lifecycle, Result
from workers.runtime.jobs.recovery import Rescuer
from workers.runtime.jobs.submission import Submission, submit, why_stuck
from workers.runtime.maintenance import janitor
from workers.store import records
from workers.store.backends import database, directory
from workers.store.backends.blobs import Blobs
from workers.store.errors import ConflictError, NotReadyError
from workers.store.input.uploads import Upload
from workers.store.output.results import WrittenTable
from workers.store.records import id_bound, new_id
from workers.store.records.batches import BatchContents, BatchRecord, BatchSources
from workers.store.records.jobs import JobRecord, TableRecord
from workers.store.records.keys import Key
from workers.store.records.workers import WorkerRecord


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
    join(lifecycle, "worker")
    ids = [accept(lifecycle).id for _ in range(2)]
    Queue.lmove(lifecycle.store.redis, lifecycle.queues["cpu"].key, None)
    ids.append(accept(lifecycle).id)
    assert offered(lifecycle) == ids[1:]
    Rescuer(lifecycle).requeue_lost()
    assert offered(lifecycle) == ids


def test_handing_a_job_back_is_no_crash(lifecycle):
    worker = join(lifecycle, "worker")
    job, behind = accept(lifecycle), accept(lifecycle)
    for _ in range(4):
        lifecycle.hand_back(lifecycle.claim(job.id, worker))
    lifecycle.crash(lifecycle.claim(job.id, worker), "once")
    assert offered(lifecycle) == [job.id, behind.id]


def test_auto_means_a_gpu_while_the_pool_has_one(lifecycle):
    cpu = join(lifecycle, "cpu")
    join(lifecycle, "gpu", "gpu")
    auto, insistent = accept(lifecycle), accept(lifecycle, "gpu")
    Rescuer(lifecycle).adopt("cpu")
    assert offered(lifecycle, "gpu") == [auto.id, insistent.id]

    join(lifecycle, "gpu", "gpu", state="failed", error="no CuPy")
    Rescuer(lifecycle).adopt("cpu")
    assert [offered(lifecycle, name) for name in ("gpu", "cpu")] == [[insistent.id], [auto.id]]
    with pytest.raises(ConflictError):
        accept(lifecycle, "gpu")
    lifecycle.store.pool.leave(cpu.id)
    with pytest.raises(NotReadyError, match="no CuPy"):
        accept(lifecycle)


def test_a_gpu_that_comes_back_takes_back_its_jobs(lifecycle):
    join(lifecycle, "cpu")
    auto, insistent = accept(lifecycle), accept(lifecycle, "cpu")
    join(lifecycle, "gpu", "gpu")
    for own in ("gpu", "cpu"):
        Rescuer(lifecycle).adopt(own)
        assert [offered(lifecycle, name) for name in ("gpu", "cpu")] == [[auto.id], [insistent.id]]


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
    assert set(lifecycle.store.redis.keys()) - before - set(lifecycle.store.redis.keys("*:served")) <= lasting
    assert on_disk(settings) == []


def test_a_page_is_found_however_thinly_indexes_overlap(lifecycle):
    client = lifecycle.store.redis
    for step in (2, 3):
        client.zadd(f"index{step}", {f"{i:05}": 0 for i in range(0, 30_000, step)})
    assert database.page(client, ["index2", "index3"], "00013", 2) == (["00012", "00006"], "00006")
    client.zadd("index5", {f"{i:05}": 0 for i in [0, *range(1, 10_000, 2)]})
    assert database.page(client, ["index2", "index5"], None, 1) == (["00000"], None)


def queued(lifecycle, batch=None, project="lab"):
    blank = {"params": {}, "metadata": {}, "inputs": {}, "requested_device": "cpu", "queue": "cpu"}
    job = JobRecord(id=new_id(), project=project, kind="kmers", batch=batch, **blank)
    lifecycle.store.transact(lambda tx: lifecycle.create(tx, job))
    return job


@pytest.mark.parametrize("seed", range(3))
def test_projects_and_their_batches_take_turns_and_positions_come_true(lifecycle, monkeypatch, seed):
    def starts():
        """In which order the waiting jobs would start, by playing it through."""
        order, last, left = [], dict(served), list(waiting)
        while left:
            job = min(left, key=lambda j: (last.get(j.project, 0), j.project, last.get(line(j), 0), line(j), j.id))
            left.remove(job)
            order.append(job)
            last[job.project] = last[line(job)] = max(last.values(), default=0) + 1
        return order

    def line(job):
        return job.project, bool(job.batch)

    monkeypatch.setattr("workers.runtime.jobs.lifecycle.on_change", lambda *_: None)
    rng, worker, waiting, served = random.Random(seed), join(lifecycle, "worker"), [], {}
    for turn, move in enumerate(rng.choices(["submit", "start", "cancel", "beside", "heavy"], [9, 4, 1, 1, 1], k=120)):
        if move == "submit" or not waiting:
            waiting.append(queued(lifecycle, rng.choice([None, "b"]), rng.choice("aaabbc")))
        elif move == "start":
            job = lifecycle.claim(offered(lifecycle)[0], worker).job
            waiting[:] = [each for each in waiting if each.id != job.id]
            served[job.project] = served[line(job)] = turn
        elif move == "cancel":
            apply(lifecycle, lifecycle.cancel_in, waiting.pop(rng.randrange(len(waiting))))
        elif move == "heavy":
            lifecycle.mark_heavy(job_id := rng.choice(waiting).id)
            assert job_id not in lifecycle.queues.waiting_small("cpu", 999)
            assert lifecycle.claim(job_id, worker, lane=1) is None
        elif small := lifecycle.queues.waiting_small("cpu", 1):
            assert lifecycle.claim(small[0], worker, lane=1)
            waiting[:] = [each for each in waiting if each.id != small[0]]
        order = starts()
        assert lifecycle.queues.positions(order) == list(range(len(order)))
        assert offered(lifecycle) == [job.id for job in order[:4]]
        assert lifecycle.queues.lengths()["cpu"] == len(order)


def test_a_project_of_long_jobs_gets_no_more_of_the_time_than_one_of_short_jobs(lifecycle, monkeypatch):
    def run_next():
        attempt = lifecycle.claim(offered(lifecycle)[0], worker)
        clock.append(clock[-1] + timedelta(seconds=lengths[attempt.job.project]))
        lifecycle.succeed(attempt, Result({}, [], {}, attempt.job.inputs))
        order = lifecycle.store.jobs.find_all(lifecycle.queues.waiting("cpu", 99))
        assert lifecycle.queues.positions(order) == list(range(len(order)))
        return attempt.job.project

    clock, lengths, worker = [records.now()], {"a": 3600, "b": 400}, join(lifecycle, "worker")
    monkeypatch.setattr(records, "datetime", SimpleNamespace(now=lambda _: clock[-1]))
    for project in "aaa" + "b" * 18:
        queued(lifecycle, None, project)
    assert "".join(run_next() for _ in range(21)) == "a" + "b" * 9 + "a" + "b" * 9 + "a"

    for project in "bbba":  # nobody waited for the last hour, so it is not held against its project
        queued(lifecycle, None, project)
    assert "".join(run_next() for _ in range(4)) == "babb"


def test_jobs_that_outgrow_a_side_lane_pass_nobody(lifecycle):
    worker = join(lifecycle, "worker")
    ids = [queued(lifecycle, None, project).id for project in "abbb"]
    for job_id in ids[1:]:
        attempt = lifecycle.claim(job_id, worker, lane=1)
        lifecycle.mark_heavy(job_id)
        lifecycle.hand_back(attempt)
    assert offered(lifecycle) == ids


def test_jobs_that_format_1_left_waiting_keep_their_order(lifecycle):
    client, queue = lifecycle.store.redis, lifecycle.queues["cpu"]
    ids = [queued(lifecycle, batch).id for batch in [None] * 6 + ["b"] * 2]
    client.delete(queue.key, *client.keys("seqwarp:turns:*"))
    client.rpush(queue.intermediate_queue_key, ids[0])
    client.rpush(queue.key, *ids[1:])
    client.rpush(f"{queue.key}:batched", *ids[6:])
    for _ in range(2):
        lifecycle.queues.upgrade(lifecycle.store.jobs.each)
    assert lifecycle.queues.waiting("cpu", 99) == [ids[i] for i in (0, 6, 1, 7, 2, 3, 4, 5)]
    assert (client.keys("rq:queue:*"), offered(lifecycle)[0]) == ([queue.key.encode()], ids[0])


def spread(lifecycle, worker, shards=3):
    job = accept(lifecycle)
    lifecycle.spread(lifecycle.claim(job.id, worker), [range(i, i + 1) for i in range(shards)])
    return job


def test_a_job_that_format_1_had_spread_starts_again(lifecycle, settings):
    worker = join(lifecycle, "worker")
    job, whole = spread(lifecycle, worker), accept(lifecycle)
    done, running = (lifecycle.claim(job.id, worker) for _ in range(2))
    for attempt in (done, running):
        lifecycle.store.blobs.path(f"scratch/{attempt.name}").mkdir()
    lifecycle.finish_shard(done)
    lifecycle.store.redis.set(directory.FORMAT_KEY, 1)

    job = Lifecycle(settings).store.jobs.find(job.id)
    assert (job.status, job.shards, job.progress, len(job.steps)) == ("queued", None, 0, 1)
    assert offered(lifecycle) == [job.id, whole.id]
    assert not (lifecycle.running() or [*settings.data_dir.glob("scratch/*")])


def test_a_spread_job_keeps_one_worker_and_takes_its_turn_for_more(lifecycle):
    worker = join(lifecycle, "worker")
    job, other = spread(lifecycle, worker, 2), accept(lifecycle)
    assert offered(lifecycle) == [job.id, other.id]
    first = lifecycle.claim(job.id, worker)
    assert offered(lifecycle) == [other.id, job.id]
    second = lifecycle.claim(job.id, worker)
    lifecycle.finish_shard(second)
    assert (offered(lifecycle), lifecycle.claim(job.id, worker)) == ([other.id], None)
    lifecycle.finish_shard(first)
    assert offered(lifecycle) == [job.id, other.id]
    assert lifecycle.claim(job.id, worker).step.shard is None


def test_a_spread_job_that_has_lost_its_pool_says_so_and_its_clock_stops(lifecycle, monkeypatch):
    def let_pass(hours):
        later = records.now() + timedelta(hours=hours)
        monkeypatch.setattr(records, "datetime", SimpleNamespace(now=lambda _: later))

    worker, other = join(lifecycle, "worker"), join(lifecycle, "other")
    job = spread(lifecycle, worker)
    shards = [lifecycle.claim(job.id, each) for each in (worker, other)]
    let_pass(2)
    for attempt in shards:
        lifecycle.finish_shard(attempt)
        lifecycle.store.pool.leave(attempt.step.worker)
    assert "the pool is empty" in str(JobResponse.of(lifecycle.store.jobs.find(job.id), lifecycle).stuck)
    let_pass(48)
    last = lifecycle.claim(job.id, worker)
    let_pass(1)
    assert round(last.seconds / 3600) == 3


def test_each_shard_has_three_attempts_and_the_last_crash_stops_the_rest(lifecycle, settings):
    worker = join(lifecycle, "worker")
    job = spread(lifecycle, worker)
    done = lifecycle.claim(job.id, worker)
    write_result(lifecycle, done)
    lifecycle.finish_shard(done)
    for _ in range(2):
        for attempt in [lifecycle.claim(job.id, worker) for _ in range(2)]:
            lifecycle.crash(attempt, "a host died")
    janitor.sweep(lifecycle)
    assert done.name in on_disk(settings)
    doomed, other = (lifecycle.claim(job.id, worker) for _ in range(2))
    lifecycle.crash(doomed, "it died again")
    job = lifecycle.store.jobs.find(job.id)
    assert (job.status, job.attempts, job.shards.done, "it died again" in job.error.cause) == ("failed", 3, 1, True)
    assert not lifecycle.renew(other, 0.5)
    assert (lifecycle.queues.running(), on_disk(settings)) == (set(), [job.files[0].id])


def test_a_lease_that_ran_out_while_redis_was_away_can_still_be_renewed(lifecycle, monkeypatch):
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0.05)
    worker, rescuer = join(lifecycle, "worker"), Rescuer(lifecycle)
    with monkeypatch.context() as patch:
        patch.setattr(queues, "LEASE_SECONDS", 0)
        alive, dead = (lifecycle.claim(accept(lifecycle).id, worker) for _ in range(2))
    rescuer.requeue_lost()
    assert lifecycle.renew(alive, 0)
    time.sleep(0.06)
    rescuer.requeue_lost()
    assert (lifecycle.queues.running(), offered(lifecycle)) == ({alive.job.id}, [dead.job.id])


def test_a_commit_whose_answer_was_lost_may_be_repeated(lifecycle):
    attempt = lifecycle.claim(accept(lifecycle).id, join(lifecycle, "worker", "gpu"))
    result = write_result(lifecycle, attempt)
    for _ in range(2):
        lifecycle.succeed(attempt, result)
    assert lifecycle.store.results.read(lifecycle.store.jobs.find(attempt.job.id), "kmers", 0, 1) == b"\1"
    assert lifecycle.store.jobs.tallies().ended == {("kmers", "succeeded"): 1}


def test_retention_keeps_a_batch_whole_until_it_is_old(lifecycle, settings, monkeypatch):
    def samples_left(ended_before):
        monkeypatch.setattr(janitor, "time", SimpleNamespace(time=lambda: ended_before + 86_400))
        janitor.sweep(lifecycle)
        return len(store.jobs.find_all([early.id, late.id]))

    store, worker = lifecycle.store, join(lifecycle, "worker")
    monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update={"keep_jobs_days": 1}))
    blank = {"params": {}, "metadata": {}, "warnings": [], "callback_url": None, "idempotency": None}
    batch = BatchRecord(id="b", project="lab", kind="kmers", samples=2, requested_device="cpu", **blank)
    sources = BatchSources(sample_sheet="sheet", run_folder=None, files=[], inputs={})
    store.transact(lambda tx: store.batches.add(tx, batch, BatchContents(sources=sources, samples=[], own_files=[])))
    early, late = queued(lifecycle, batch.id), queued(lifecycle, batch.id)
    lifecycle.succeed(lifecycle.claim(early.id, worker), Result({}, [], {}, {}))
    assert samples_left(time.time()) == 2
    midway = time.time()
    lifecycle.succeed(lifecycle.claim(late.id, worker), Result({}, [], {}, {}))
    assert (samples_left(midway), store.batches.find(batch.id).status) == (2, "succeeded")
    assert (samples_left(time.time()), store.batches.find(batch.id)) == (0, None)


def test_a_file_ages_from_the_end_of_its_upload(lifecycle, settings, monkeypatch):
    store = lifecycle.store
    upload = Upload(store.blobs, "slow.fa", id_bound(time.time() - 3 * 86_400))
    upload.append([memoryview(b"ACGT")])
    [file] = store.transact(lambda tx: store.files.add(tx, "lab", [upload]))
    monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update={"keep_files_days": 2}))
    janitor.sweep(lifecycle)
    assert store.files.page("lab", None, 9).items == [file]


def test_retention_takes_only_what_is_old_and_not_needed(lifecycle, settings, monkeypatch):
    ended, waiting = accept(lifecycle), accept(lifecycle)
    apply(lifecycle, lifecycle.cancel_in, ended)
    upload = lifecycle.store.files.begin("other.fa")
    upload.append([memoryview(b"TTTT")])
    lifecycle.store.transact(lambda tx: lifecycle.store.files.add(tx, "lab", [upload]))

    def kept_after(days, **retention):
        monkeypatch.setattr(janitor, "time", SimpleNamespace(time=lambda: time.time() + days * 86_400))
        monkeypatch.setattr(lifecycle, "settings", settings.model_copy(update=retention))
        janitor.sweep(lifecycle)
        jobs, files = lifecycle.store.jobs.find_all([ended.id, waiting.id]), lifecycle.store.files.page("lab", None, 9)
        return {each.id for each in (*jobs, *files.items)}

    needed = {waiting.id, waiting.files[0].id}
    everything = needed | {ended.id, ended.files[0].id, upload.id}
    assert kept_after(1000) == kept_after(1.9, keep_jobs_days=2, keep_files_days=2) == everything
    assert kept_after(2.1, keep_jobs_days=2) == needed | {upload.id}
    assert kept_after(2.1, keep_files_days=2) == needed


def test_an_upload_that_a_killed_api_left_goes_after_a_day(lifecycle, settings):
    left, arriving = (lifecycle.store.files.begin("reads.fa") for _ in range(2))
    for upload in (left, arriving):
        upload.append([memoryview(b"ACGT")])
    left.keep()
    os.utime(settings.data_dir / "uploads" / left.id, (0, time.time() - 25 * 3600))
    janitor.sweep(lifecycle)
    assert ([path.name for path in settings.data_dir.glob("uploads/*")], on_disk(settings)) == ([arriving.id], [])


def test_a_wait_ends_when_its_client_leaves(lifecycle):
    messages = iter([{"type": "http.request"}, {"type": "http.disconnect"}])

    async def receive():
        return next(messages)

    request = Request({"type": "http"}, receive)
    admit(request, lambda: Key(project="lab", role="read"), "")
    waiting = Watcher(lifecycle.store.jobs).wait(accept(lifecycle), 86_400, request)
    assert asyncio.run(asyncio.wait_for(waiting, 60)).status == "queued"
