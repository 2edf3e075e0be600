import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from Bio import SearchIO

ROOT = Path(__file__).parents[2]
EXAMPLES = "run search --queries proteins.fa --targets database.fa"
RELATIVES = [("enzyme", "close"), ("enzyme", "fusion"), ("enzyme", "distant"), ("binder", "fusion")]


def table(done):
    names, *rows = (line.split("\t") for line in done.stdout.decode().splitlines())
    return [dict(zip(names, row, strict=True)) for row in rows]


def pairs(done):
    return [(row["query"], row["target"]) for row in table(done)]


def test_masking_removes_only_the_decoy(seqwarp):
    assert pairs(seqwarp(EXAMPLES)) == RELATIVES
    assert pairs(seqwarp(f"{EXAMPLES} --no-mask")) == [*RELATIVES, ("binder", "decoy")]


def test_biopython_reads_the_hits_from_blast6(seqwarp, tmp_path):
    seqwarp(f"{EXAMPLES} -o hits.blast6")
    with (tmp_path / "hits.blast6").open() as file:
        hsps = [hsp for query in SearchIO.parse(file, "blast-tab") for hsp in query.hsps]
    assert [(hsp.query_id, hsp.hit_id) for hsp in hsps] == RELATIVES
    for hsp, row in zip(hsps, table(seqwarp(EXAMPLES)), strict=True):
        whole = "query_start", "query_end", "target_start", "target_end", "length", "mismatches", "gap_opens"
        found = *hsp.query_range, *hsp.hit_range, hsp.aln_span, hsp.mismatch_num, hsp.gapopen_num
        assert found == tuple(int(row[name]) for name in whole)
        assert hsp.evalue == float(row["evalue"])
        assert hsp.bitscore == pytest.approx(float(row["bits"]), rel=0.01)
        assert hsp.ident_pct == pytest.approx(100 * float(row["identity"]), abs=0.001)


def test_a_query_cut_off_raises_a_warning(seqwarp):
    done = seqwarp(f"{EXAMPLES} --max-hits 2")
    assert pairs(done) == [*RELATIVES[:2], RELATIVES[3]]
    assert "max_hits" in done.stderr
    assert "max_hits" not in seqwarp(f"{EXAMPLES} --max-hits 3").stderr


def test_gap_costs_without_statistics_are_explained(seqwarp):
    assert "10/3; choose from 11/2, " in seqwarp(f"{EXAMPLES} --gap-open 10 --gap-extend 3", status=2).stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("blastp"), reason="needs BLAST+")
def test_the_recall_benchmark_counts_the_examples_hits():
    command = [sys.executable, "-m", "benchmarks.recall", "blastp", "examples/proteins.fa", "examples/database.fa"]
    assert "| seqwarp | 100.00% of 4 |" in subprocess.check_output(command, cwd=ROOT, text=True)
