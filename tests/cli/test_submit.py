import socket

import pytest

from app.cli.client import Client
from workers.engine.errors import InputError
from workers.settings import Settings


@pytest.fixture
def client(seqwarp, server):
    seqwarp.env |= server
    return seqwarp


@pytest.mark.parametrize(
    "job",
    [
        "kmers --reads reads.fq.gz --k 21 --keep-kmers --table kmers --format parquet",
        "kmers --reads - --format histo",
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


def test_a_wrong_key_is_explained(client):
    client.env["SEQWARP_API_KEY"] = "wrong"
    assert client("submit kmers --reads genome.fa", status=1).stderr == "error: the API key is not valid\n"


def test_a_server_that_is_down_is_explained(seqwarp):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        seqwarp.env |= {"SEQWARP_URL": url, "SEQWARP_API_KEY": "any"}
        assert seqwarp("submit kmers --reads genome.fa", status=1).stderr.startswith(
            f"error: no answer from {url}"
        )


def test_the_first_key_is_for_loopback_alone(tmp_path):
    (tmp_path / "api-key").write_text("secret\n")
    with pytest.raises(InputError, match="set SEQWARP_API_KEY"):
        Client(Settings(url="https://lab.invalid", api_key=None, data_dir=tmp_path))  # which sends nothing
