"""docs/lims.md from end to end, with the service killed midway."""

import csv
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from standardwebhooks import Webhook

from benchmarks.cluster import until
from tests.support.harness import ROOT, Server, expect
from tests.support.lims import assert_stored, receiver, uploader, write_run

SAMPLES = 96


@contextmanager
def example_receiver(server, folder):
    key = server.settings.api_key_path.read_text().strip()
    variables = os.environ | {"SEQWARP_URL": str(server.base_url), "SEQWARP_API_KEY": key, "NO_PROXY": "*"}
    command = [sys.executable, ROOT / "examples/receiver.py", "0", folder]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def deliveries(server, subject):
    return expect(200, server.get("/v1/webhook-deliveries", params={"subject": subject["id"]}))["items"]


def test_a_run_folder_becomes_one_callback_and_a_row_a_sample(tmp_path, one_worker):
    run, content = write_run(tmp_path / "share/run", SAMPLES), os.urandom(3000)
    settings = one_worker | {"SEQWARP_IMPORT_DIRS": str(run.parent), "SEQWARP_WEBHOOK_ALLOW": "127.0.0.1"}
    body = {"kind": "kmers", "run_folder": str(run), "params": {"k": 3}, "metadata": {"run": 7}}

    def call(server, url):
        return expect(202, server.post("/v1/batches", json=body | {"callback_url": url}, headers=key))

    def succeeded(server):
        return expect(200, server.get("/v1/jobs", params={"batch": batch["id"], "status": "succeeded"}))["items"]

    key = {"Idempotency-Key": "run 7"}
    with (
        Server(tmp_path / "data", **settings) as server,
        example_receiver(server, tmp_path) as url,
        receiver(*[503] * 9) as busy,
    ):
        job = server.submit(callback_url=busy.url, metadata='{"tube": "A1"}')
        until(lambda: deliveries(server, job)[0]["attempts"])
        upload = uploader(server, content, chunk_size=1000)
        upload.upload(stop_at=1000)
        with server.stalled() as [engine]:
            batch = call(server, url)
            while len(early := succeeded(server)) < 5:  # in short steps, so that the batch cannot end first
                assert server.get(f"/v1/batches/{batch['id']}").json()["finished_at"] is None
                engine.resume()
                time.sleep(0.02)
                engine.suspend()
            assert len(early) < SAMPLES
            server.stop(signal.SIGKILL)
        busy.statuses.clear()

        with Server(tmp_path / "data", "--port", str(server.base_url.port), **settings) as server:
            assert call(server, url)["id"] == batch["id"]
            resumed = uploader(server, content, url=upload.url)
            assert resumed.offset == 1000
            resumed.upload()
            assert_stored(server, upload.url, content)

            until(lambda: [each for each in deliveries(server, batch) if each["status"] == "delivered"])
            [delivery] = deliveries(server, batch)
            assert (delivery["type"], len(delivery["attempts"])) == ("batch.succeeded", 1)
            with (tmp_path / f"{batch['id']}.csv").open() as table:
                rows = [(row["sample"], row["status"], row["run"], row["total"]) for row in csv.DictReader(table)]
            assert rows == [(f"s{n}", "succeeded", "7", str(4 * n * 8)) for n in range(1, SAMPLES + 1)]
            assert all(each in succeeded(server) for each in early)
            assert f'kind="kmers",status="succeeded"}} {SAMPLES + 1}.0' in server.get("/metrics").text

            until(lambda: deliveries(server, job)[0]["status"] == "delivered")
            secret = expect(200, server.get("/v1/webhook-secret"))["secret"]
            event = Webhook(secret).verify(busy.calls[-1].body, busy.calls[-1].headers)
            assert (event["type"], event["data"]["metadata"]) == ("job.succeeded", {"tube": "A1"})
            assert event["data"].items() <= job.items()

            for path in run.glob("Fastq/s2_*"):
                path.write_bytes(b"")
            (run / "SampleSheet.csv").write_text("Sample_ID\ns1\ns2")
            short = expect(202, server.post("/v1/batches", json=body | {"callback_url": busy.url}))
            until(lambda: short["id"].encode() in busy.calls[-1].body)
            told = Webhook(secret).verify(busy.calls[-1].body, busy.calls[-1].headers)["data"]
            assert (told["no_reads"], told["counts"]["succeeded"]) == (["s2"], 1)
            assert told["warnings"][-1].endswith("not negative: s2")

            # The reads turn up, and the service is killed while they run.
            for path in write_run(tmp_path / "copy", 2).glob("Fastq/s2_*"):
                (run / "Fastq" / path.name).write_bytes(path.read_bytes())
            repair = {"url": f"/v1/batches/{short['id']}/repairs", "json": {"samples": ["s2"]}, "headers": key}
            with server.stalled():
                expect(202, server.post(**repair))
                server.stop(signal.SIGKILL)

        with Server(tmp_path / "data", **settings) as server:
            assert expect(202, server.post(**repair))["repairs"] == 1
            until(lambda: b'"repairs":1' in busy.calls[-1].body)
            told = Webhook(secret).verify(busy.calls[-1].body, busy.calls[-1].headers)["data"]
            assert (told["id"], told["no_reads"], told["counts"]["succeeded"]) == (short["id"], [], 2)
            assert not [warning for warning in told["warnings"] if "not negative" in warning]
            assert len(deliveries(server, short)) == 2
