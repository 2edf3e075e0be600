import signal
import socket

import pytest

from app.cli.client import Client
from tests.service.harness import Server
from workers.engine.errors import InputError
from workers.settings import Settings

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
    names = {"run/a/x.fa": "a/x.fa", "run/b/x.fa": "b/x.fa", "x.fa": "x.fa", "run/a/y.fa": "y.fa"}
    for path in map(tmp_path.joinpath, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(">s\nAACC\n")
    rows = client(f"{command} match --samples {' '.join(names)} --signatures x.fa").stdout.decode().splitlines()
    assert [row.split("\t")[-1] for row in rows[1:]] == list(names.values())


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


def test_the_first_key_is_for_loopback_alone(tmp_path):
    (tmp_path / "api-key").write_text("secret\n")
    with pytest.raises(InputError, match="set SEQWARP_API_KEY"):
        Client(Settings(url="https://lab.invalid", api_key=None, data_dir=tmp_path))  # which sends nothing
