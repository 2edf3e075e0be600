"""Write VERSION.zip: a small data directory, and what this version answers about it.

Run `python -m tests.service.stored.make` once for each release. An archive never changes afterwards.
"""

import json
import os
import shutil
import socket
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, Server, expect
from tests.support.lims import make_key, receiver
from workers import __version__
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta
from workers.runtime.pool.private_redis import private_redis
from workers.store.store import connect


def run_each_kind(server):
    draw = Synthetic(1)
    dna, protein = draw.dna(120), draw.protein(80)
    for kind in KINDS.values():
        text = fasta({"a": protein if kind.name == "search" else dna})
        files = {role.name: (f"{role.name}.fa", text) for role in kind.roles}
        keep = {name: "1" for table in kind.tables for name in table.needs}
        job = expect(202, server.post(f"/v1/jobs/{kind.name}", params={"wait": PATIENCE}, files=files, data=keep))
        assert job["status"] == "succeeded", job
        yield f"/v1/jobs/{job['id']}"
        yield from (f"/v1/jobs/{job['id']}/result?table={table.name}&format=json" for table in kind.tables)


def run_batch(server):
    sheet = "sample,fastq_1,tissue\ns1,a.fq,liver\ns2,b.fq,skin\n"
    files = [("sample_sheet", ("sheet.csv", sheet)), ("files", ("a.fq", READS)), ("files", ("b.fq", READS * 2))]
    response = server.post("/v1/batches", params={"wait": PATIENCE}, files=files, data={"kind": "kmers", "k": 3})
    batch = expect(202, response)["id"]
    return f"/v1/batches/{batch}", f"/v1/batches/{batch}/export?format=json", f"/v1/jobs?batch={batch}"


def run_repaired_batch(server):
    """Against a named reference."""
    gene = Synthetic(2).dna(300)
    reference = {"data": {"name": "genes", "version": "1"}, "files": {"files": ("genes.fa", fasta({"gene": gene}))}}
    expect(201, server.post("/v1/references", **reference))
    files = [("files", ("whole.fa", fasta({"contig": gene}))), ("files", ("cut.fa", b">contig\nAC-GT\n"))]
    fields = {"kind": "screen", "references": "genes@1"}
    batch = expect(202, server.post("/v1/batches", params={"wait": PATIENCE}, files=files, data=fields))
    path, mended = f"/v1/batches/{batch['id']}", {"replace": ("cut.fa", fasta({"contig": gene[:200]}))}
    repaired = expect(202, server.post(f"{path}/repairs", params={"wait": PATIENCE}, files=mended))
    assert (batch["status"], repaired["status"]) == ("failed", "succeeded")
    tables = (f"{path}/{table}?format=json" for table in ("findings", "matrix"))
    return "/v1/references", "/v1/references/genes@1", path, f"{path}/repairs", *tables


def run_filter(server):
    """Return the route of the reads that it gave back."""
    files = {"reads": ("reads.fq", READS), "references": ("host.fa", fasta({"host": Synthetic(3).dna(120)}))}
    [kept] = expect(202, server.post("/v1/jobs/filter", params={"wait": PATIENCE}, files=files))["outputs"]
    return f"/v1/files/{kept['id']}/content"


def fill(data_dir, environment):
    """Return what a test needs to know."""
    with Server(data_dir, **environment, SEQWARP_REDIS_SHARE="0") as server:
        paths = [*run_each_kind(server)]

    with Server(data_dir, **environment) as server, receiver(*[503] * 99) as busy:
        paths += [*run_each_kind(server), *run_batch(server), *run_repaired_batch(server)]
        file = server.upload()["id"]
        key, revoked = make_key(server, "default", "read"), make_key(server, "other")
        expect(204, server.delete(f"/v1/keys/{revoked['id']}"))
        failed = server.submit(b"@cut\nACGT\n+\n", metadata='{"well": "A1"}')
        called = server.submit(callback_url=busy.url)
        until(lambda: busy.calls)
        paths += [f"/v1/files/{file}", f"/v1/jobs/{failed['id']}", "/v1/jobs?status=failed&metadata=well=A1"]
        paths += ["/v1/keys", "/v1/webhook-secret", "/v1/audit?project=other"]
        answers = {path: expect(200, server.get(path)) for path in paths}
        contents = {path: server.get(path).raise_for_status().content.hex() for path in [run_filter(server)]}
        server.stop()

    with private_redis(server.settings):
        with Server(data_dir, command="api", **environment | {"SEQWARP_WEBHOOK_ALLOW": ""}) as server:
            request = {"json": {"inputs": {"reads": [file]}, "params": {"k": 3}}, "headers": {"Idempotency-Key": "1"}}
            queued = expect(202, server.post("/v1/jobs/kmers", **request))
        rewrite_as_commands(connect(server.settings))
    return {
        "answers": answers,
        "contents": contents,
        "key": key["key"],
        "revoked_key": revoked["key"],
        "callback": {"port": busy.port, "job": called["id"]},
        "queued": {"request": request, "job": queued["id"], "summary": called["summary"]},
    }


def rewrite_as_commands(redis):
    """Any Redis or Valkey can read those, unlike a snapshot. RQ's notes of dead workers hold this host's address."""
    for name in redis.scan_iter("rq:worker:*"):
        redis.delete(name)
    redis.config_set("aof-use-rdb-preamble", "no")
    redis.bgrewriteaof()
    until(lambda: (info := redis.info("persistence"))["aof_rewrites"] and not info["aof_rewrite_in_progress"])


def main():
    with TemporaryDirectory() as temporary:
        root = Path(temporary, "archive")
        Path(temporary, "sitecustomize.py").write_text("import socket\nsocket.gethostname = lambda: 'host'\n")
        environment = {
            "PYTHONPATH": os.pathsep.join(filter(None, [temporary, os.environ.get("PYTHONPATH")])),
            "CUDA_VISIBLE_DEVICES": "",
            "SEQWARP_WEBHOOK_ALLOW": "127.0.0.1",
        }
        known = fill(root / "data", environment)
        (root / "known.json").write_text(json.dumps(known, indent=1))
        for path in [root / "data/redis/log", root / "data/ballast", *root.glob("data/locks/*")]:
            path.unlink()
        content = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
        assert not [text for text in (temporary, socket.gethostname(), str(Path.cwd())) if text.encode() in content]
        shutil.make_archive(str(Path(__file__).with_name(__version__)), "zip", root)


if __name__ == "__main__":
    main()
