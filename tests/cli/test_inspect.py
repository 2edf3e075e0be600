import json

import pytest


def test_a_file_and_a_pipe_give_the_same_description(seqwarp, tmp_path):
    described = seqwarp("inspect reads.fq.gz").stdout
    found = json.loads(described)
    assert (found["format"], found["records"], found["bases"]) == ("fastq", 4000, 600_000)
    assert seqwarp("inspect -", stdin=(tmp_path / "reads.fq.gz").read_bytes()).stdout == described


def test_an_error_is_one_line_with_the_file_and_line(seqwarp, tmp_path):
    name = "[bold]" + "long" * 40 + ".fa"
    (tmp_path / name).write_text(">a\nACGT\n>b\nAC?T\n")
    done = seqwarp(f"inspect {name}", status=2)
    assert done.stderr.startswith(f"error: {name}, line 4: ")
    assert done.stderr.count("\n") == 1
    assert not done.stdout


@pytest.mark.parametrize(
    ("text", "described", "warning"),
    [
        ("Name,Sequence\nf,ACGTACGTAC\nr,TTGCATTGCA\n", ("table", 2, 20), "only the signatures"),
        (">probe\nACGTACGTAC-TAMRA\n", ("oligos", 1, 10), "only the signatures"),
        ("tnaA\nACGTACGTACGTAC\n", ("bare", 2, 18), "'tnaA' looks like a name"),
        (">aligned\nACGT--ACGT\n", ("fasta", 1, 8), "gaps=drop"),
    ],
)
def test_signatures_are_described_as_match_reads_them(seqwarp, tmp_path, text, described, warning):
    (tmp_path / "panel").write_text(text)
    found = json.loads(seqwarp("inspect panel").stdout)
    assert (found["format"], found["records"], found["bases"]) == described
    assert [warning in each for each in found["warnings"]] == [True]
