"""A LIMS's side of things: its run folders, its keys, its uploads, and its receiver of callbacks."""

import gzip
import hashlib
import io
import os
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tusclient.client import TusClient

from tests.support.harness import expect


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def operator(server):
    return bearer(server.settings.api_key_path.read_text().strip())


def make_key(server, project=None, role="submit"):
    wanted = {"project": project or secrets.token_hex(), "role": role}
    return expect(201, server.post("/v1/keys", json=wanted, headers=operator(server)))


def allow_imports(server, *folders):
    """For the project that the client is in."""
    path = f"/v1/projects/{expect(200, server.get('/v1/session'))['project']}"
    expect(200, server.put(path, json={"import_dirs": [*map(str, folders)]}, headers=operator(server)))


def fastq(*reads, name="r"):
    return gzip.compress("".join(f"@{name}\n{read}\n+\n{'I' * len(read)}\n" for read in reads).encode())


def write_run(folder, samples):
    """Sample n has two lanes and two mates, each with n reads of `ACGTTGCAAC`. Index reads and others lie beside."""
    (folder / "Fastq").mkdir(parents=True)
    rows = [f"{lane},s{n},well {n}" for n in range(1, samples + 1) for lane in (1, 2)]
    sheet = ["[Header]", "FileFormatVersion,2", "[BCLConvert_Data]", "Lane,Sample_ID,Description", *rows]
    (folder / "SampleSheet.csv").write_text("\n".join(sheet))
    for n in range(samples + 1):
        for ending in ("L001_R1", "L001_R2", "L002_R1", "L002_R2", "L001_I1"):
            name = f"{f's{n}' if n else 'Undetermined'}_S{n}_{ending}_001.fastq.gz"
            (folder / "Fastq" / name).write_bytes(fastq(*["ACGTTGCAAC"] * n, name=ending.replace("_", " ")))
    return folder


def rewrite_with_the_same_size_and_time(path):
    before, content = path.stat(), path.read_bytes()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(content[::-1])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def uploader(server, content, **options):
    client = TusClient(str(server.base_url.join("/v1/uploads")), {"Authorization": server.headers["authorization"]})
    return client.uploader(file_stream=io.BytesIO(content), metadata={"filename": "é.fq"}, **options)


def assert_stored(server, path, content):
    file = expect(200, server.get(f"/v1/files/{path.rpartition('/')[2]}"))
    assert (file["size"], file["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert content in [blob.read_bytes() for blob in server.blobs() if blob.is_file()]
    assert not list(server.settings.data_dir.glob(f"partial/{file['id']}"))
    return file


@contextmanager
def receiver(*statuses):
    """Listens on loopback, notes each call, and answers with the statuses in turn, and then 204."""
    calls, waiting = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            calls.append(SimpleNamespace(path=self.path, headers=dict(self.headers), body=body))
            self.send_response(waiting.pop(0) if waiting else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield SimpleNamespace(
                url=f"http://127.0.0.1:{server.server_port}/hook",
                port=server.server_port,
                calls=calls,
                statuses=waiting,
            )
        finally:
            server.shutdown()
