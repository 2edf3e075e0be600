"""Stored bytes that change: no answer may come from them."""

import hashlib
import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import pyarrow as pa
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support import tus
from tests.support.harness import Server, expect
from tests.support.mishaps import IDLE, NO_GPU, command, cut, flip, flipped
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic
from workers.runtime.maintenance import doctor
from workers.store.backends.blobs import Blobs
from workers.store.errors import DamagedError, DamagedPartError
from workers.store.input import integrity
from workers.store.output import tables
from workers.store.output.shards import ShardRows
from workers.store.store import Store

MARKER = "GATTACAGATTACACCGGTTAACCGGTTAC"
DAMAGES = {"cut": lambda path: cut(path, 0.5), "flipped": lambda path: flip(path, 8 * 50 + 1), "gone": Path.unlink}


def genome(length):
    return f">genome\n{'A' * length}{MARKER}\n".encode()


def stored_path(server, file):
    return server.settings.data_dir / "files" / file["id"]


def screen(server, file):
    signatures = server.upload(f">marker\n{MARKER}\n".encode(), "marker.fa")
    inputs = {"samples": [file["id"]], "signatures": [signatures["id"]]}
    return expect(202, server.post("/v1/jobs/match", params={"wait": PATIENCE}, json={"inputs": inputs}))


def count_kmers(server, bases):
    job = server.submit(f">a\n{Synthetic(1).dna(bases)}\n", k=21, keep_kmers="true")
    assert job["status"] == "succeeded", job
    return job


@pytest.mark.parametrize("length", [100, 200_000, 2_000_000])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_upload_fails_its_job_until_it_is_uploaded_again(server, damage, length):
    file = server.upload(genome(length), "genome.fa")
    DAMAGES[damage](stored_path(server, file))
    error = screen(server, file)["error"]
    assert error["file"] == "genome.fa" and "upload the same file again" in error["cause"]

    again = server.upload(genome(length), "again.fa")
    assert screen(server, file)["tables"]["matches"]["rows"] == 1
    for each in (file, again):
        expect(204, server.delete(f"/v1/files/{each['id']}"))
    assert not [*server.settings.data_dir.glob(f"*/*{file['id']}"), *server.settings.data_dir.glob(f"*/*{again['id']}")]


def test_a_large_upload_is_hashed_only_once_after_its_times_change(server):
    file, blobs = server.upload(genome(200_000)), Blobs(server.settings.data_dir)

    def hashes():
        with patch.object(hashlib, "file_digest", wraps=hashlib.file_digest) as digest:
            assert integrity.find_damage(blobs, f"files/{file['id']}", file["size"], file["sha256"]) is None
        return digest.call_count

    assert hashes() == 0
    os.utime(stored_path(server, file), (1, 1))
    assert [hashes(), hashes()] == [1, 0]


def test_decay_that_no_time_shows_is_healed_by_an_upload_and_found_by_the_doctor(server):
    file, blobs = server.upload(content := genome(2_000_000)), Blobs(server.settings.data_dir)

    def decay():
        flip(stored_path(server, file), 8 * 50 + 1)
        integrity.vouch(blobs, f"files/{file['id']}")

    decay()
    server.upload(content)
    assert stored_path(server, file).read_bytes() == content
    decay()
    assert [damage for damage in verify(server.settings) if file["id"] in damage]
    assert screen(server, file)["status"] == "failed"
    server.upload(content)


def test_a_worker_forgets_what_it_made_of_a_decayed_upload_once_that_is_healed(server):
    content = f">marker\n{MARKER}\n>other\n{Synthetic(1).dna(2_000_000)}\n".encode()
    signatures, samples = server.upload(content), server.upload(genome(100))

    def matches():
        body = {"inputs": {"samples": [samples["id"]], "signatures": [signatures["id"]]}}
        return expect(202, server.post("/v1/jobs/match", params={"wait": PATIENCE}, json=body))["summary"]["matches"]

    flip(stored_path(server, signatures), 8 * content.index(b"ATTACA") + 1)
    integrity.vouch(Blobs(server.settings.data_dir), f"files/{signatures['id']}")
    assert matches() == 0
    server.upload(content)
    assert matches() == 1

    healed = stored_path(server, signatures).stat()
    server.upload(content)
    assert stored_path(server, signatures).stat().st_mtime_ns == healed.st_mtime_ns  # so it stays resident


def test_a_resumable_upload_that_was_cut_goes_on_from_what_is_left(server):
    content = os.urandom(1000)
    path = tus.create(server, 1000)
    expect(204, tus.patch(server, path, 0, content[:800]))
    cut(server.settings.data_dir / "partial" / path.rpartition("/")[2], 0.5)
    expect(409, tus.patch(server, path, 800, content[800:]))
    assert tus.offset(server, path) == 400
    expect(204, tus.patch(server, path, 400, content[400:]))
    file = expect(200, server.get(path.replace("uploads", "files")))
    assert (stored_path(server, file).read_bytes(), file["sha256"]) == (content, hashlib.sha256(content).hexdigest())


def verify(settings):
    with patch.object(doctor, "find_gpus", list), patch.object(doctor, "_self_test"):
        return [each.detail for each in doctor.examine(settings, verify=True) if each.verdict == "FAULT"]


def test_no_flipped_bit_of_a_table_in_redis_is_downloaded(server):
    job, client, draw = count_kmers(server, 3000), Store(server.settings).redis, random.Random(1)
    name = f"seqwarp:table:{job['id']}:kmers"
    sound, rows = client.get(name), server.result(job, table="kmers").text
    for _ in range(30):
        client.set(name, flipped(sound, draw.randrange(8 * len(sound))))
        assert "is damaged" in expect(500, server.result(job, table="kmers"))["detail"]
    assert [damage for damage in verify(server.settings) if job["id"] in damage]
    client.set(name, sound)
    assert server.result(job, table="kmers").text == rows
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    assert not client.keys(f"*{job['id']}*")


def test_damage_late_in_a_table_breaks_its_download_off_and_the_next_is_told_why(server):
    job, client = count_kmers(server, 400_000), Store(server.settings).redis
    name = f"seqwarp:table:{job['id']}:kmers"
    client.set(name, flipped(sound := client.get(name), 8 * (len(sound) * 9 // 10)))
    with pytest.raises(httpx.RemoteProtocolError):
        server.result(job, table="kmers")
    assert "is damaged" in expect(500, server.result(job, table="kmers"))["detail"]
    assert len(server.result(job, table="kmers", limit=10).text.splitlines()) == 11
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))


def small_table(folder):
    names = pa.array(["alpha", "beta", None, "delta"] * 5)
    rows = pa.record_batch({"name": names, "row": pa.array(range(20), pa.int64())})
    with ThreadPoolExecutor(1) as threads, patch.object(tables, "BATCH_BYTES", 200):
        writer = tables.TableWriter(Blobs(folder), "table", 10**6, threads)
        writer.write(rows)
        return rows, writer.finish()


def test_every_bit_of_a_table_is_checked(tmp_path):
    rows, (record, content, checksums) = small_table(tmp_path)
    for bit in range(8 * len(content)):
        damaged = flipped(content, bit)
        with pytest.raises(DamagedPartError):
            tables.TableReader(record, lambda a, b, stored=damaged: stored[a:b], checksums, rows.schema).verify()


def test_a_table_without_checksums_is_well_formed_or_refused_whichever_bit_flips(tmp_path):
    rows, (record, content, _) = small_table(tmp_path)
    refused = 0
    for bit in range(8 * len(content)):
        damaged = flipped(content, bit)
        reader = tables.TableReader(record, lambda a, b, stored=damaged: stored[a:b], None, rows.schema)
        try:
            assert len(next(reader.rows(limit=1)).to_pylist() + next(reader.rows(19)).to_pylist()) == 2
        except DamagedPartError:
            refused += 1
    assert refused > len(content)


def test_tables_of_format_1_get_checksums_and_their_damage_is_harmless(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "0.1.0.zip", tmp_path)
    data_dir, draw = tmp_path / "data", random.Random(1)
    [hits], [matches] = data_dir.glob("tables/*/hits"), data_dir.glob("tables/*/matches")
    cut(matches, 0.6)
    with Server(data_dir, *IDLE, **NO_GPU) as server:
        client = Store(server.settings).redis
        until(lambda: not client.exists("seqwarp:jobs-unchecked"))
        expect(500, server.result({"id": matches.parent.stem}))
        for _ in range(30):
            flip(hits, bit := draw.randrange(8 * hits.stat().st_size))
            expect(500, server.result({"id": hits.parent.stem}))
            flip(hits, bit)
        assert server.result({"id": hits.parent.stem}).status_code == 200
        for table in data_dir.glob("tables/*/*"):
            flip(table, 1000)
        for folder in data_dir.glob("tables/*"):
            job = server.job({"id": folder.stem})
            for own in KINDS[job["kind"]].formats:
                if job["tables"].get(own.table, {}).get("rows"):
                    assert server.result(job, format=own.name).status_code in (422, 500), own.name
        for table in data_dir.glob("tables/*/*"):
            flip(table, 1000)
    report = command("doctor", "--verify", data_dir=data_dir, environment=NO_GPU, status=1)
    assert f"'matches' of job {matches.parent.stem} is damaged" in report and "1 damaged, of 6 uploaded" in report


BATCHES = [("a", pa.record_batch({"n": [1, 2, 3]})), ("b", pa.record_batch({"s": ["x"]}))]


def test_a_shards_rows_are_refused_if_any_bit_flips_or_they_are_cut_anywhere(tmp_path):
    (tmp_path / "scratch").mkdir()
    rows = ShardRows(Blobs(tmp_path), SimpleNamespace(name="job.1"))
    for batch in BATCHES:
        rows.write(*batch)
    rows.finish()
    assert [*rows.read()] == BATCHES
    [path] = tmp_path.glob("scratch/*/*")
    sound = path.read_bytes()
    for at in range(len(sound)):
        for damaged in (sound[:at], flipped(sound, 8 * at + at % 8)):
            path.write_bytes(damaged)
            with pytest.raises(DamagedError):
                [*rows.read()]
