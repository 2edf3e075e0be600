"""Data directories that released versions wrote, which every later version must go on from."""

import json
import shutil
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, Server, expect
from tests.support.lims import bearer, receiver
from workers import __version__

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.zip"))


def as_far_as(known, found):
    """`found` without the fields that a later version has added."""
    if isinstance(known, dict) and isinstance(found, dict):
        return {name: as_far_as(known[name], value) for name, value in found.items() if name in known}
    if isinstance(known, list) and isinstance(found, list) and len(known) == len(found):
        return [*map(as_far_as, known, found)]
    return found


def redirect_callback(data_dir, old_port, new_port):
    """Redis's file counts each value's bytes, so the address keeps its length."""
    for path in data_dir.glob("redis/*/*.aof"):
        path.write_bytes(path.read_bytes().replace(b"127.0.0.1:%d/" % old_port, b"127.0.0.1:%05d/" % new_port))


def test_this_version_has_an_archive():
    assert __version__ in [archive.stem for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_an_old_data_directory_keeps_its_answers_and_finishes_its_work(archive, tmp_path, one_worker):
    shutil.unpack_archive(archive, tmp_path)
    known, data_dir = json.loads((tmp_path / "known.json").read_text()), tmp_path / "data"
    answers, queued = known["answers"], known["queued"]
    with receiver() as lims:
        redirect_callback(data_dir, known["callback"]["port"], lims.port)
        with Server(data_dir, **one_worker, SEQWARP_WEBHOOK_ALLOW="127.0.0.1") as server:
            assert as_far_as(answers, {path: expect(200, server.get(path)) for path in answers}) == answers
            for path, content in known.get("contents", {}).items():
                assert server.get(path).content.hex() == content
            for path in (path for path in answers if "/result?" in path and answers[path]):
                titles = server.get(path.replace("format=json", "format=tsv&limit=0")).text.split()
                assert titles == list(answers[path][0])
            for job in (answer for answer in answers.values() if isinstance(answer, dict) and answer.get("summary")):
                assert server.get(f"/v1/jobs/{job['id']}/plot").status_code == 200
            jobs, files = (server.get(f"/v1/{name}?limit=1000").json()["items"] for name in ("jobs", "files"))
            for job in jobs:
                name = next(iter(job["inputs"].values()))[0]["name"]
                found = server.get("/v1/jobs", params={"search": f"{name} {job['id']}".upper()}).json()["items"]
                assert [each["id"] for each in found] == [job["id"]]
            by_size = server.get("/v1/files?sort=size&limit=1000").json()["items"]
            assert [file["size"] for file in by_size] == sorted((file["size"] for file in files), reverse=True) != []
            assert expect(200, server.get("/v1/session", headers=bearer(known["key"])))["role"] == "read"
            expect(401, server.get("/v1/session", headers=bearer(known["revoked_key"])))

            job = expect(202, server.post("/v1/jobs/kmers", params={"wait": PATIENCE}, **queued["request"]))
            assert (job["id"], job["status"]) == (queued["job"], "succeeded")
            assert as_far_as(queued["summary"], job["summary"]) == queued["summary"]

            call = until(lambda: lims.calls)[0]
            event = Webhook(answers["/v1/webhook-secret"]["secret"]).verify(call.body, call.headers)
            assert (event["type"], event["data"]["id"]) == ("job.succeeded", known["callback"]["job"])

            [export] = [path for path in answers if "/export?" in path]
            repairs, rows = export.replace("export?format=json", f"repairs?wait={PATIENCE}"), answers[export]
            batch = expect(202, server.post(repairs, data={"samples": "s2"}, files={"files.s1": ("c.fq", READS * 3)}))
            assert (batch["status"], batch["counts"]["succeeded"], batch["repairs"]) == ("succeeded", 2, 1)
            first, second = as_far_as(rows, expect(200, server.get(export)))
            assert (first["tissue"], first["records"]) == (rows[0]["tissue"], 3 * rows[0]["records"])
            assert second["job"] != rows[1]["job"] and second | {"job": rows[1]["job"]} == rows[1]
            expect(204, server.delete(f"/v1/batches/{batch['id']}"))
            assert not [job for job in server.items("jobs") if job["batch"] == batch["id"]]
