"""What a job would make of its parameters and files, before there is one."""

import gzip
import io
import random

import openpyxl
import psutil
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect, is_dead
from workers.engine.kinds import KINDS
from workers.engine.kinds.questions import QUESTIONS

PRIMERS = "Name,Sequence\n515F,GTGYCAGCMGCCGCGGTAA\n806R,GGACTACNVGGGTWTCTAAT\n"


def preview(server, kind, role, content=b"", **query):
    return expect(200, server.post(f"/v1/kinds/{kind}/preview", params={"role": role, **query}, content=content))


def first(found):
    return [(record["name"], record["length"]) for record in found["first"]]


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.text)
def test_each_question_has_parameters_that_its_kind_takes(question):
    KINDS[question.kind].params.model_validate(question.params)


def test_values_are_refused_in_plain_words(server):
    for kind, params, errors in [
        ("kmers", {"k": "21", "canonical": False}, {}),
        ("kmers", {"k": "65"}, {"params.k": "Type a whole number from 1 to 64, such as 31"}),
        ("kmers", {"min_count": "1,000"}, {"params.min_count": "Type a whole number of at least 1"}),
        ("screen", {"min_identity": "90%"}, {"params.min_identity": "Type a number from 0.5 to 1, such as 0.8"}),
        ("match", {"max_amplicon": "2 kb"}, {"params.max_amplicon": "Type a whole number from 1 to 1000000"}),
        ("match", {"strand": "up"}, {"params.strand": "Choose from both, forward"}),
        ("match", {"k": 1}, {"params.k": "Unknown name"}),
        (
            "match",
            {"edits": 1, "mismatches": 1},
            {"params": "give edits or mismatches, not both: edits include substitutions"},
        ),
    ]:
        verdict = expect(200, server.post(f"/v1/kinds/{kind}/check", json=params))
        assert {error["field"]: error["detail"] for error in verdict["errors"]} == errors
    expect(404, server.post("/v1/kinds/guess/check", json={}))


def test_a_file_is_read_as_its_role_reads_it(server):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in PRIMERS.splitlines():
        book.active.append(line.split(","))
    book.save(saved)
    for content in PRIMERS.encode(), PRIMERS.encode("utf-16"), saved.getvalue():
        found = preview(server, "match", "signatures", content)
        assert (found["whole"], found["format"], found["records"], found["bases"]) == (True, "table", 2, 39)
        assert first(found) == [("515F", 19), ("806R", 20)]
    assert preview(server, "match", "samples", PRIMERS)["error"]["line"] == 1

    protein = ">p\nMKLEEFLPQ\n"
    assert preview(server, "align", "queries", protein)["alphabet"] == "protein"
    assert preview(server, "kmers", "reads", ">a\nAC-GT\n")["error"]["line"] == 2
    assert preview(server, "kmers", "reads", ">a\nAC-GT\n", gaps="drop")["bases"] == 4
    assert preview(server, "kmers", "reads")["warnings"] == ["the file holds no sequences"]
    assert first(preview(server, "kmers", "sample_sheet", "sample,fastq_1\nA1,a.fq\n")) == [("A1", None)]
    expect(422, server.post("/v1/kinds/kmers/preview?role=targets"))


@pytest.mark.parametrize("content", [b">p\nMKLEEFLPQ\n", READS[:-4], gzip.compress(READS, mtime=0)[:-9], b"%PDF"])
def test_a_fault_is_the_one_that_the_job_fails_on(server, content):
    error = expect(202, server.post(f"/v1/jobs/kmers?wait={PATIENCE}", files={"reads": ("r", content)}))["error"]
    assert preview(server, "kmers", "reads", content)["error"] == {"cause": error["cause"], "line": error["line"]}


def test_the_start_of_a_sound_file_has_no_fault_wherever_it_ends(server):
    draw = random.Random(1)
    letters = "".join(draw.choices("ACGT", k=400_000))
    reads = "".join(f"@r{at}\n{letters[at : at + 100]}\n+\n@{'I' * 99}\n" for at in range(0, 400_000, 100)).encode()
    lines = "".join(f"{at + 1:>9} {letters[at : at + 10]}\n" for at in range(0, 400_000, 10))
    genbank = f"LOCUS       chr 400000 bp DNA\nORIGIN\n{lines}//\n".encode()
    for content, form, names in [
        (reads, "fastq", [("r0", 100)]),
        (gzip.compress(reads), "fastq", [("r0", 100)]),
        (f">chr one\n{letters}\n".encode(), "fasta", [("chr", None)]),
        (genbank, "genbank", []),
    ]:
        for end in draw.sample(range(len(content) // 2, len(content) - 20), 4):
            found = preview(server, "kmers", "reads", content[:end], size=len(content))
            assert (found["whole"], found["error"], found["format"], first(found)[:1]) == (False, None, form, names)
    spoilt = reads.replace(b"@r500\n", b"@r500\n?")
    assert preview(server, "kmers", "reads", spoilt[:9999], size=len(spoilt))["error"]["line"] == 22


def test_a_stored_file_is_previewed_only_for_those_who_may_download_it(server, new_key):
    path = f"/v1/kinds/kmers/preview?role=reads&file={server.upload()['id']}"
    assert first(expect(200, server.post(path))) == [("r1", 10), ("r2", 10)]
    expect(422, server.post(path, headers=new_key()))
    expect(403, server.post(path, headers=new_key(server.get("/v1/session").json()["project"], "read")))


def test_previews_go_on_after_their_process_has_ended(server):
    preview(server, "kmers", "reads", READS)
    [child] = [
        process
        for process in psutil.Process(server.process.pid).children()
        if any("llvmlite" in each.path for each in process.memory_maps())
    ]
    child.kill()
    until(lambda: is_dead(child))
    assert preview(server, "kmers", "reads", READS)["records"] == 2
