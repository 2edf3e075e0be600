import csv
import json
import shutil
import signal
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.support.harness import Server
from tests.support.lims import write_run
from workers.engine.kinds.synthetic import Synthetic
from workers.store.records.files import MAX_FILES

pytestmark = pytest.mark.service

MAX_ROWS = {"SEQWARP_MAX_RESULT_ROWS": "200000"}


def connect(seqwarp, server):
    """With the key that the server made itself."""
    seqwarp.env |= {"SEQWARP_URL": str(server.base_url), "SEQWARP_DATA_DIR": str(server.settings.data_dir)}
    return seqwarp


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    options = {"CUDA_VISIBLE_DEVICES": "none"} | MAX_ROWS
    with Server(tmp_path_factory.mktemp("server"), **options) as server:
        server.idle_workers()
        yield server


@pytest.fixture
def client(seqwarp, server):
    return connect(seqwarp, server)


@pytest.mark.parametrize(
    "job",
    [
        "kmers --reads reads.fq.gz --k 21 --table kmers --format parquet",
        "kmers --reads - --format histo",
        "align --queries queries.fa --targets targets.fa --pairing all --strand both --format sam",
        "match --samples é&=.fa reads.fq.gz --signatures signatures.fa --mismatches 1",
    ],
)
def test_submit_gives_what_run_gives(client, tmp_path, job):
    (tmp_path / "genome.fa").rename(tmp_path / "é&=.fa")
    ran = client(f"run {job} --summary ran.json")
    submitted = client(f"submit {job} --summary submitted.json")
    assert (submitted.stdout, submitted.stderr) == (ran.stdout, ran.stderr)
    assert (tmp_path / "submitted.json").read_bytes() == (tmp_path / "ran.json").read_bytes()


def test_submit_draws_what_run_draws(client, tmp_path):
    for command in ("run", "submit"):
        client(f"{command} kmers --reads reads.fq.gz --plot {command}.svg")
    assert (tmp_path / "submit.svg").read_bytes() == (tmp_path / "run.svg").read_bytes()


def test_a_bad_file_fails_as_it_does_in_run(client, tmp_path):
    job, cut = "kmers --reads - -o out.tsv", b"@r\nACGT\n+\nII\n"
    error = client(f"submit {job}", stdin=cut, status=2).stderr
    assert error.startswith("error: stdin, line ")
    assert error == client(f"run {job}", stdin=cut, status=2).stderr
    assert not (tmp_path / "out.tsv").exists()


def test_a_job_past_a_limit_fails_as_it_does_in_run(client):
    client.env |= MAX_ROWS
    job = "match --samples reads.fq.gz --signatures -"
    error = client(f"submit {job}", stdin=b"A\n", status=2).stderr
    assert "SEQWARP_MAX_RESULT_ROWS" in error
    assert error == client(f"run {job}", stdin=b"A\n", status=2).stderr


@pytest.mark.parametrize("command", ["run", "submit"])
def test_files_with_one_base_name_are_told_apart(client, tmp_path, command):
    names = {"x.fa": "x.fa", "run/a/x.fa": "a/x.fa", "run/b/x.fa": "b/x.fa", "run/a/y.fa": "y.fa"}
    for extra, path in enumerate(map(tmp_path.joinpath, names)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f">s\nAACC{'G' * extra}\n")
    rows = client(f"{command} match --samples {' '.join(names)} --signatures x.fa").stdout.decode().splitlines()
    assert [row["file"] for row in csv.DictReader(rows, delimiter="\t")] == list(names.values())


def test_a_refused_job_leaves_no_files(client, server):
    before = server.get("/v1/files").json()
    assert "no such worker" in client("submit kmers --reads genome.fa --device gpu", status=1).stderr
    assert server.get("/v1/files").json() == before


def test_a_job_that_no_worker_can_take_says_so_and_can_be_cancelled(seqwarp, tmp_path):
    with Server(tmp_path / "data", "--cpu-workers", "0", CUDA_VISIBLE_DEVICES="none") as server:
        with connect(seqwarp, server).start("submit kmers --reads genome.fa") as process:
            warning = process.stderr.readline()
            process.send_signal(signal.SIGTERM)
        assert b"the pool is empty" in warning
        assert [job["status"] for job in server.get("/v1/jobs").json()["items"]] == ["cancelled"]


def test_a_wrong_key_is_explained(client):
    client.env["SEQWARP_API_KEY"] = "wrong"
    assert client("submit kmers --reads genome.fa", status=1).stderr == "error: the API key is not valid\n"


def test_a_server_that_is_down_is_explained(seqwarp):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        seqwarp.env |= {"SEQWARP_URL": url, "SEQWARP_API_KEY": "any"}
        assert seqwarp("submit kmers --reads genome.fa", status=1).stderr.startswith(f"error: no answer from {url}")


@contextmanager
def breaking_proxy(server, after):
    """Passes connections on to the server, but breaks the one that carries the byte after that many."""
    passed = []

    def pump(source, sink, counted):
        with suppress(OSError):
            while chunk := source.recv(2**16):
                if counted:
                    passed.append(len(chunk))
                    if sum(passed[:-1]) <= after < sum(passed):
                        break
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((server.base_url.host, server.base_url.port)) as upstream:
                answers = threading.Thread(target=pump, args=(upstream, self.request, False))
                answers.start()
                pump(self.request, upstream, True)
                answers.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", passed
        finally:
            proxy.shutdown()


@pytest.mark.parametrize("killed", [False, True])
def test_submit_resumes_an_upload_in_the_same_run_or_the_next(client, server, tmp_path, killed):
    size, job = 12 * 2**20, "submit kmers --reads large.txt --k 3 --table top"
    (tmp_path / "large.txt").write_bytes(b"AAA\n" * (size // 4 - 1) + b"CCC\n")
    with breaking_proxy(server, size - 2**20) as (client.env["SEQWARP_URL"], passed):
        if killed:
            with client.start(job) as process:
                assert b"resuming" in process.stderr.readline()
                process.kill()
        assert client(job).stdout.split() == [b"kmer", b"count", b"AAA", b"%d" % (size // 4 - 1), b"CCC", b"1"]
    assert size < sum(passed) < 1.5 * size


def test_batch_uploads_what_the_sheet_needs_and_gives_a_row_a_sample(client, tmp_path):
    run = write_run(tmp_path / "run", 2)
    (tmp_path / "probe.fa").write_text(">probe\nACGTTG\n")
    shutil.copytree(run / "Fastq", run / ".snapshot")
    job = "batch match --sheet run/SampleSheet.csv --signatures probe.fa --metadata run=7 --idempotency-key 7"
    table = client(job).stdout.decode()
    rows = csv.DictReader(table.splitlines(), delimiter="\t")
    assert [(row["sample"], row["run"], row["probe"]) for row in rows] == [("s1", "7", "4"), ("s2", "7", "8")]
    assert client(job).stdout.decode() == table

    (run / "Fastq/s1_S1_L001_R1_001.fastq.gz").write_text("@cut\nACGT\n")
    failed = client("batch kmers --sheet run/SampleSheet.csv --files run/Fastq -o out.json", status=1)
    assert "1 of 2 samples" in failed.stderr
    assert [row["status"] for row in json.loads((tmp_path / "out.json").read_text())] == ["failed", "succeeded"]

    for path in run.glob("Fastq/*_L002_R2_*"):
        path.unlink()
    assert client(job, status=2).stderr.count("R2 file in lane 2 is missing") == 2
    assert "SEQWARP_IMPORT_DIRS" in client("batch kmers --run-folder run", status=2).stderr


def test_isolates_get_their_snps_in_a_batch_and_their_distances_in_one_job(client, tmp_path):
    genome = Synthetic(3).dna(2000)
    (tmp_path / "genome.fa").write_text(f">t\n{genome}\n")
    for name, places in ("a", [500]), ("b", [500, 900, 1300]):
        letters = ({"A": "C"}.get(base, "A") if at in places else base for at, base in enumerate(genome))
        (tmp_path / f"{name}.fa").write_text(f">contig\n{''.join(letters)}\n")
    (tmp_path / "sheet.csv").write_text("sample,fasta\na,a.fa\nb,b.fa\n")
    rows = json.loads(client("batch compare --sheet sheet.csv --targets genome.fa --report best --format json").stdout)
    assert [(row["sample"], row["ani"], row["snps"]) for row in rows] == [("a", 0.9995, 1), ("b", 0.9985, 3)]
    matrix = client("submit compare --queries a.fa b.fa --targets genome.fa --report best --format phylip").stdout
    assert matrix.split() == b"2 a.fa 0 2 b.fa 2 0".split()


def test_batch_takes_barcodes_and_says_which_have_no_reads(client, tmp_path):
    for barcode, text in [("barcode01", "@r\nACGT\n+\nIIII\n"), ("barcode02", "")]:
        (folder := tmp_path / "run/fastq_pass" / barcode).mkdir(parents=True)
        (folder / "0.fastq").write_text(text)
    (tmp_path / "run/sheet.csv").write_text("barcode,alias\nbarcode01,gut\nbarcode02,empty\nbarcode03,absent\n")
    named = client("batch kmers --sheet run/sheet.csv --k 3 --format json")
    assert [(row["sample"], row["status"], row["total"]) for row in json.loads(named.stdout)] == [
        ("gut", "succeeded", 2),
        ("empty", "no_reads", None),
        ("absent", "no_reads", None),
    ]
    assert [line.rpartition("not negative: ")[2] for line in named.stderr.splitlines()] == ["absent", "empty"]
    unnamed = client("batch kmers --files run --k 3 --format json")
    assert [row["sample"] for row in json.loads(unnamed.stdout)] == ["barcode01", "barcode02"]


def test_batch_refuses_too_many_files_before_it_uploads_any(client, tmp_path):
    names = [f"{n}.fq" for n in range(MAX_FILES + 1)]
    (tmp_path / "sheet.csv").write_text("sample,fastq_1\n" + "".join(f"a,{name}\n" for name in names))
    for name in names:
        (tmp_path / name).touch()
    assert "may upload at most 4,096 files" in client("batch kmers --sheet sheet.csv", status=2).stderr


def test_keys_are_made_listed_and_revoked(client, server):
    key = {"Authorization": f"Bearer {client('keys create --project lab --role read').stdout.decode().strip()}"}
    [row] = csv.DictReader(client("keys list --project lab").stdout.decode().splitlines(), delimiter="\t")
    assert (server.get("/v1/session", headers=key).json()["id"], row["role"]) == (row["id"], "read")
    client(f"keys revoke {row['id']}")
    assert server.get("/v1/session", headers=key).status_code == 401
