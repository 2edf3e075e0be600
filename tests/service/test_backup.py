"""Backups, and the Redis servers that they and the service meet.

OTHER_REDIS_SERVERS may name more programs to restore under, separated by colons.
"""

import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from unittest.mock import patch

import pytest
import redis

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import Server, expect
from tests.support.lims import bearer, make_key
from tests.support.mishaps import command, listed, url_of
from workers.runtime.maintenance import backup, doctor
from workers.runtime.maintenance.compaction import Compactor
from workers.runtime.pool import private_redis as servers
from workers.runtime.pool.private_redis import find_server, private_redis
from workers.settings import Settings
from workers.store.backends.blobs import Blobs
from workers.store.durability import aof, snapshot
from workers.store.durability.verification import Verifier
from workers.store.errors import SetupError
from workers.store.store import Store, connect

OTHERS = [*filter(None, os.environ.get("OTHER_REDIS_SERVERS", "").split(":"))]


def at(root, url=None):
    return Settings(data_dir=root, redis_url=url)


def while_running(action, *chores):
    stop = Event()

    def repeat(chore):
        while not stop.is_set():
            chore()

    with ThreadPoolExecutor() as threads:
        running = [threads.submit(repeat, chore) for chore in chores]
        try:
            return action()
        finally:
            stop.set()
            for each in running:
                each.result()


def test_a_backup_of_a_busy_service_is_whole_and_finishes_its_jobs(tmp_path, one_worker):
    data, copy, restored = (tmp_path / name for name in ("data", "copy", "restored"))
    with Server(data, **one_worker, SEQWARP_REDIS_SHARE="0") as server:
        kept, revoked, draw = server.submit(), make_key(server), random.Random(1)
        rows, recent = server.result(kept).text, []
        expect(204, server.delete(f"/v1/keys/{revoked['id']}"))

        def churn():
            recent.append(server.submit(f">a\n{''.join(draw.choices('ACGT', k=50))}\n", wait=draw.choice([0, 5])))
            if len(recent) > 5:
                expect(204, server.delete(f"/v1/jobs/{recent.pop(0)['id']}"))

        while_running(lambda: command("backup", copy, data_dir=data), churn)
        assert "is not empty" in command("backup", copy, data_dir=data, status=1)
    shutil.rmtree(data)
    assert {path.stat().st_mode & 0o077 for path in (copy, copy / "api-key")} == {0}
    command("restore", copy, data_dir=restored)
    with Server(restored, **one_worker) as server:
        assert server.result(kept).text == rows
        expect(401, server.get("/v1/jobs", headers=bearer(revoked["key"])))
        jobs = [server.job({"id": job}, wait=PATIENCE) for job in listed(server, "jobs")]
        assert len(jobs) > 1 and {job["status"] for job in jobs} == {"succeeded"}
        assert [*Verifier(connect(server.settings), Blobs(restored)).damage()] == []
        assert len([*restored.glob("files/*")]) == len(jobs)


def test_what_is_deleted_during_a_backup_is_in_it_and_leaves_the_disk_afterwards(server, tmp_path):
    file, dump = server.upload(content := os.urandom(100)), backup._dump

    def dump_and_delete(*arguments):
        named = dump(*arguments)
        expect(204, server.delete(f"/v1/files/{file['id']}"))
        return named

    with patch.object(backup, "_dump", dump_and_delete):
        assert backup.back_up(server.settings, tmp_path).missing == []
    assert (tmp_path / "files" / file["id"]).read_bytes() == content
    store = Store(server.settings)
    store.blobs.sweep(store.redis)
    assert not store.blobs.path(f"files/{file['id']}").exists()


def test_a_snapshot_is_of_one_moment(settings):
    """Each transaction moves a coin, between keys that come and go."""
    client, draw = connect(settings, protocol=2), random.Random(1)
    purses = [f"seqwarp:purse:{n}" for n in range(2000)]
    client.mset(dict.fromkeys(purses, 1))

    def move():
        at = draw.randrange(len(purses))
        old, purses[at] = purses[at], f"seqwarp:purse:{draw.random()}"
        client.pipeline().delete(old).set(purses[at], 1).rpush("seqwarp:moves", old).execute()

    for _ in range(3):
        found = while_running(lambda: {entry.name: entry.value for entry in snapshot.entries(client)}, move)
        moves = found.pop("seqwarp:moves")
        assert sum(value is not None for value in found.values()) == len(purses)
        assert moves and not any(found.get(name.decode()) for name in moves)


def everything(client):
    reads = {
        b"string": client.get,
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"list": lambda name: client.lrange(name, 0, -1),
        b"zset": lambda name: client.zrange(name, 0, -1, withscores=True),
    }
    return {name: (reads[client.type(name)](name), client.pexpiretime(name)) for name in client.scan_iter()}


@pytest.mark.parametrize("program", [None, *OTHERS])
@pytest.mark.parametrize("route", ["backup", "copy", "shared"])
def test_data_of_format_1_comes_back_the_same_under_any_server(tmp_path, route, program):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "0.1.0.zip", tmp_path)
    old, new = at(tmp_path / "data"), at(tmp_path / "new")
    with private_redis(old), connect(old) as client:
        client.zadd("seqwarp:long", {f"{n}": n / 3 for n in range(1201)})
        client.set("seqwarp:expiring", b"\r\n\0", ex=3600)
        client.bgrewriteaof()
        until(lambda: not client.info("persistence")["aof_rewrite_in_progress"])
        before = everything(client)
    if route == "copy":
        shutil.copytree(old.data_dir, new.data_dir)
    else:
        backup.back_up(old, new.data_dir)
    assert {part.suffix for part in aof.parts(new.data_dir / "redis")} == {".aof"}
    host = at(tmp_path) if route == "shared" else new
    with patch.object(servers, "find_server", return_value=program or find_server()), private_redis(host):
        if route == "shared":
            backup.restore(shared := at(tmp_path / "shared", url_of(host)), new.data_dir)
            with pytest.raises(SetupError, match="already has"):
                backup.restore(at(tmp_path / "second", url_of(host)), new.data_dir)
        assert everything(connect(host)) == before
        store = Store(shared if route == "shared" else new)
        assert [*Verifier(store.redis, store.blobs).damage()] == []
        assert backup.back_up(shared if route == "shared" else new, tmp_path / "again").missing == []


def test_a_snapshot_that_an_earlier_version_left_is_rewritten_as_commands(settings):
    store, home = Store(settings), settings.data_dir / "redis"
    store.redis.config_set("aof-use-rdb-preamble", "yes")
    store.redis.bgrewriteaof()
    until(lambda: aof.parts(home)[0].suffix == ".rdb")
    store.redis.config_set("aof-use-rdb-preamble", "no")
    Compactor(store, settings).tend()
    until(lambda: aof.parts(home)[0].suffix == ".aof")


def test_redis_starts_under_a_locale_that_is_missing(tmp_path, monkeypatch):
    for name in ("LANG", "LC_ALL", "LC_COLLATE"):
        monkeypatch.setenv(name, "xx_XX.UTF-8")
    with private_redis(at(tmp_path)):
        assert connect(at(tmp_path)).ping()


def test_an_old_program_is_passed_over_or_refused(tmp_path, monkeypatch):
    good, old = find_server(), tmp_path / "redis-server"
    old.write_text("#!/bin/sh\necho Redis server v=6.0.16 sha=00000000:0 bits=64\n")
    old.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match=r"is version 6\.0\.16, .* run scripts/setup"):
        find_server()
    (tmp_path / "valkey-server").symlink_to(good)
    assert find_server() == str(tmp_path / "valkey-server")


def test_an_old_shared_redis_is_refused_at_the_start_and_by_the_doctor(settings):
    shared = at(settings.data_dir, url_of(settings))
    with patch.object(redis.Redis, "info", return_value={"redis_version": "6.0.16"}):
        with pytest.raises(SetupError, match=r"is version 6\.0\.16, .* upgrade it"):
            Store(shared)
        found = next(each for each in doctor.examine(shared) if each.subject == "Redis")
    assert found.verdict == "FAULT" and "6.0.16" in found.detail


def test_a_backup_whose_records_were_cut_between_commands_is_refused(settings, tmp_path_factory):
    Store(settings)
    backup.back_up(settings, copy := tmp_path_factory.mktemp("copy"))
    [base] = aof.parts(copy / "redis")
    os.truncate(base, base.read_bytes().rindex(b"*2\r\n$3\r\nDEL"))
    with pytest.raises(SetupError, match="restore another backup"):
        backup.restore(at(tmp_path_factory.mktemp("restored")), copy)
    with pytest.raises(SetupError, match="has changed since"), private_redis(at(copy)):
        pass
