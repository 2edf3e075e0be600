"""The commands that work on what a server keeps."""

import csv
import gzip
import hashlib
import json

import pytest

from tests.support.lims import write_run

MATCH = "match --samples genome.fa --signatures signatures.fa --mismatches 1"


@pytest.fixture
def command(seqwarp, server):
    seqwarp.env |= {"SEQWARP_URL": str(server.base_url), "SEQWARP_API_KEY": server.key}
    return lambda line, **options: seqwarp(line, **options).stdout.decode()


def rows(text):
    return [*csv.DictReader(text.splitlines(), delimiter="\t")]


def test_run_submit_and_result_answer_a_query_alike_and_keep_a_record(command, tmp_path):
    query = "--filter start>=8000 --filter strand=+ --sort start:desc --columns signature,start"
    job = command(f"submit {MATCH} --no-wait --metadata well=A1").strip()
    lines = {"run": f"run {MATCH}", "submit": f"submit {MATCH}", "result": f"result {job}"}
    digest, records = hashlib.sha256((tmp_path / "genome.fa").read_bytes()).hexdigest(), {}
    for name, line in lines.items():
        table = command(f"{line} {query} --record {name}.json")
        assert table == "signature\tstart\nvariant\t16000\ndegenerate_primer\t12000\n"
        record = records[name] = json.loads((tmp_path / f"{name}.json").read_text())
        assert (record["inputs"]["samples"][0]["sha256"], record["params"]["mismatches"]) == (digest, 1)
        assert record["summary"] == records["run"]["summary"]
    assert records["run"].keys() <= records["submit"].keys()
    assert records["result"]["id"] == job
    assert [row["id"] for row in rows(command("jobs list --metadata well=A1"))] == [job]
    command(f"jobs delete {job}")
    command(f"result {job}", status=2)


def test_a_role_takes_stored_files_and_references(command, seqwarp, tmp_path):
    expected = command(f"run {MATCH}")
    [genome] = command("files upload genome.fa").split()
    assert command("references publish panel@1 signatures.fa --description Primers") == "panel@1\n"
    assert [(row["label"], row["description"]) for row in rows(command("references list panel"))] == [
        ("panel@1", "Primers")
    ]
    job = f"match --samples {genome} --signatures PANEL@1 --mismatches 1 --record record.json"
    for way in "run", "submit":
        assert command(f"{way} {job}") == expected
        assert json.loads((tmp_path / "record.json").read_text())["references"] == {"signatures": ["panel@1"]}
    (tmp_path / "PANEL@1").write_text(">local\nACGTA\n")
    assert rows(command(f"submit {job}"))[0]["signature"] == "local"
    command("references delete panel@1")
    assert "panel@2: no such file here" in seqwarp(f"submit {MATCH} --signatures panel@2", status=2).stderr


def test_result_fetches_reads_but_not_over_their_input(command, seqwarp, tmp_path):
    before = (tmp_path / "reads.fq.gz").read_bytes()
    job = command("submit filter --reads reads.fq.gz --references genes.fa --no-wait").strip()
    assert "one of the job's inputs" in seqwarp(f"result {job} --out-dir .", status=2).stderr
    assert (tmp_path / "reads.fq.gz").read_bytes() == before
    summary = json.loads(command(f"result {job} --out-dir kept -o table.tsv --summary -"))
    assert gzip.decompress((tmp_path / "kept/reads.fq.gz").read_bytes()).count(b"\n") == 4 * summary["reads_kept"] > 0


def test_a_batch_is_fetched_later_and_repaired(command, seqwarp, tmp_path):
    good = (broken := write_run(tmp_path / "run@7", 2) / "Fastq/s1_S1_L001_R1_001.fastq.gz").read_bytes()
    broken.write_bytes(good[:-12])
    batch = command("batch kmers --sheet run@7/SampleSheet.csv --files run@7 --k 3 --no-wait").strip()
    assert command(f"result {batch} --filter status=failed --columns sample", status=1) == "sample\ns1\n"
    broken.write_bytes(good)
    repaired = command(f"repair {batch} --replace {broken} --reason recopied")
    assert [row["status"] for row in rows(repaired)] == ["succeeded", "succeeded"]
    [rerun] = rows(command(f"batches history {batch}"))
    assert (rerun["sample"], rerun["reason"], rerun["earlier_status"]) == ("s1", "recopied", "failed")
    assert f"`seqwarp result {batch}`" in seqwarp(f"repair {batch} --samples s2 --columns typo", status=2).stderr
