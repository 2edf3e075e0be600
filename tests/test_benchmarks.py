import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from benchmarks.inputs import Inputs
from benchmarks.peers import NEAR_LASTZ
from benchmarks.report import WRONG, verdict
from benchmarks.rows.align import ALIGN, ALIGN_MORE
from benchmarks.rows.reads import HARD, STANDARD
from benchmarks.rows.small import TINY
from tests.support.helpers import dna, fasta

pytestmark = pytest.mark.service

SCALE = 0.001
# The published answers hold for these bytes alone.
DIGESTS = {
    "genomes": "115c764c5504adfd",
    "pairs-10k": "65a8630003bd8c37",
    "pairs-150": "0066599704786abe",
    "pairs-1k": "d0be5ddb9c4e1b79",
    "reads": "07e8d99e83498f8d",
    "search": "ca3d1919ecda23cc",
    "signatures": "905dc4f66e616c0b",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(tmp_path_factory.mktemp("inputs"), SCALE, seed=1)


def benchmark(inputs, *flags):
    """The exit status, and each row's answer by its work."""
    command = [sys.executable, "-m", "benchmarks", f"--inputs={inputs.root}", f"--scale={SCALE}", *flags]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SEQWARP_")}
    done = subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, stdout=subprocess.PIPE, text=True)
    rows = [line[2:-2].split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")][2:]
    return done.returncode, {cells[0]: cells[-1] for cells in rows}


def test_the_standard_workloads_keep_their_bytes(inputs):
    inputs.make([*DIGESTS, "reads-gz"])

    def digest(name):
        files = sorted(inputs.path(name).glob("*.f[aq]"))
        return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]

    assert {name: digest(name) for name in DIGESTS} == DIGESTS
    plain, packed = inputs.path("reads/reads.fq"), inputs.path("reads-gz/reads.fq.gz")
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()


def test_the_kmers_and_match_rows_run_and_are_right(inputs):
    status, answers = benchmark(inputs, "--rows", "standard", "hard", "--repeats=1", "--no-peers")
    assert list(answers) == [row.work for row in STANDARD + HARD]
    unsure = [row.name for row in STANDARD + HARD if answers[row.work] != "right (by construction)"]
    assert (status, unsure) == (0, ["upload", "signatures", "signatures-unknown"]), answers


def test_a_role_takes_every_file_of_its_pattern(inputs, tmp_path):
    stand_in = fasta([dna(Random(1), 200_000)])
    (tmp_path / "MG1655-K12.fasta.gz").write_bytes(gzip.compress(stand_in.encode()))
    flags = f"--real={tmp_path}", "--via", "http", "submit", "--repeats=1", "--no-peers"
    status, answers = benchmark(inputs, "--rows", "pair", *flags)
    assert (status, list(answers.values())) == (0, ["right (by construction)", "right (by construction, http)"])


def test_the_align_rows_agree_with_parasail(inputs):
    status, answers = benchmark(inputs, "--rows", "align", "align-more", "--repeats=1", "--no-peers")
    assert answers == {row.work: "right (parasail on a sample)" for row in ALIGN + ALIGN_MORE}
    assert status == 0


def test_the_commands_agree_with_http_on_gzip_and_every_format_downloads(inputs):
    flags = "--via", "http", "run", "submit", "client", "--gzip", "--downloads", "--repeats=1"
    status, answers = benchmark(inputs, "--rows", "tiny-match", *flags)
    http, run, submit, client, *downloads = answers.items()
    assert (status, http) == (0, (f"{TINY[1].work}, gzip", "right (by construction)"))
    assert run[1] == submit[1] == client[1] == "right (by construction, http)"
    assert [work.split("`")[-2] for work, _ in downloads] == ["tsv", "csv", "json", "ndjson", "parquet", "bed"]


def test_parasail_as_a_peer_finds_the_same_total(inputs):
    _, answers = benchmark(inputs, "--rows", "all-150-cigar", "--repeats=1")
    assert list(answers.values()) == ["right (parasail on a sample, parasail)"]


def test_a_bad_row_is_reported_and_stops_no_other(tmp_path):
    inputs = Inputs(tmp_path, SCALE, seed=1)
    inputs.make(["tiny", "poly-a"])
    inputs.path("tiny/reads.fq").write_text("@cut\nACGT\n+\n")
    inputs.path("poly-a/signatures.fa").write_text(">other\nACGTACGT\n")

    rows = ["tiny", "poly-a-match", "poly-a-kmers"]
    status, answers = benchmark(inputs, "--rows", *rows, "--repeats=2", "--peers=kmc")
    failed, wrong, right = answers.values()
    assert status == 1
    assert failed.startswith("**FAILED**: InputError: reads.fq")
    assert wrong == "**WRONG**: matches is 0, not 2,000 (by construction)"
    assert right == ("right (by construction, kmc)" if shutil.which("kmc") else "right (by construction)")


def test_an_answer_is_right_only_if_every_repeat_agrees_with_every_source():
    one, two = {"matches": 1}, {"matches": 2}
    assert verdict([one, one], {"published": one, "peer": {}}) == "right (published)"
    assert verdict([one], {"published": {}}) == "not checked"
    assert verdict([one, two], {"published": one}).startswith(WRONG)
    assert verdict([one], {"published": one, "peer": two}).startswith(WRONG)


def test_only_lastz_may_differ_a_little():
    ours, near, far = ({"alignments": count} for count in (1000, 1010, 1030))
    assert verdict([ours], {NEAR_LASTZ: near}) == f"right ({NEAR_LASTZ})"
    assert verdict([ours], {NEAR_LASTZ: far}).startswith(WRONG)
    assert verdict([ours], {"published": near}).startswith(WRONG)
