"""Orders of events that real workers cannot be made to repeat, played against a real Redis."""

import asyncio
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from fastapi import Request
from rq import Queue

from app.api.http.credentials import admit
from app.api.http.watching import Watcher
from app.api.schemas import JobResponse
from tests.support.lifecycle import accept, apply, join, offered, on_disk, write_result
from workers.runtime.jobs import queues, recovery
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.recovery import Rescuer
from workers.runtime.maintenance import janitor
from workers.store import records
from workers.store.backends import database, directory
from workers.store.backends.blobs import Blobs
from workers.store.records.keys import Key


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


def test_a_wait_ends_when_its_client_leaves(lifecycle):
    messages = iter([{"type": "http.request"}, {"type": "http.disconnect"}])

    async def receive():
        return next(messages)

    request = Request({"type": "http"}, receive)
    admit(request, lambda: Key(project="lab", role="read"), "")
    waiting = Watcher(lifecycle.store.jobs).wait(accept(lifecycle), 86_400, request)
    assert asyncio.run(asyncio.wait_for(waiting, 60)).status == "queued"
