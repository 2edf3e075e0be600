"""Variants and distances, as other programs read them."""

import random
import subprocess

import pytest
from Bio import SeqIO

from tests.support.helpers import dna, fasta, reverse_complement
from tests.support.isolates import changed, plant

COMPARE = "run compare --targets genome.fa --report best --queries"


@pytest.fixture
def isolates(tmp_path):
    """Of a genome with two records and many short repeats. The last two have changes side by side."""
    rng = random.Random(1)
    genome = ["".join(dna(rng, 60) + dna(rng, rng.randint(1, 5)) * 5 for _ in range(size)) for size in (90, 30)]
    (tmp_path / "genome.fa").write_text(fasta(genome, "t"))
    isolates = {"a.fa": [plant(rng, record, 15, 15, apart=40)[0] for record in genome]}
    for name, shift in ("b.fa", 1), ("c(1).fa", 2):
        changes = []
        for at in range(100, 6000, 150):
            base, after = genome[0][at], at + 1 + rng.randrange(3)
            indel = rng.choice([(genome[0][after : after + 2], ""), ("", dna(rng, 2))])
            changes += [(at, base, "ACGTAC"["ACGT".index(base) + shift]), (after, *indel)]
        isolates[name] = [changed(genome[0], changes), genome[1]][: 3 - shift]
    for name, records in isolates.items():
        (tmp_path / name).write_text(fasta([reverse_complement(records[0]), *records[1:]]))
    return isolates


def test_bcftools_finds_the_vcf_normal_and_rebuilds_each_isolate(seqwarp, tmp_path, isolates):
    def bcftools(*words):
        done = subprocess.run(["bcftools", *words], cwd=tmp_path, capture_output=True, text=True, check=True)
        assert "[W::" not in done.stderr and "overlaps" not in done.stderr
        return done.stdout

    seqwarp(f"{COMPARE} a.fa b.fa c(1).fa -o out.vcf")
    records = bcftools("view", "-H", "out.vcf").splitlines()
    normal = bcftools("norm", "--check-ref", "e", "-f", "genome.fa", "out.vcf").splitlines()
    assert [line for line in normal if line[0] != "#"] == records
    assert any("," in line.split("\t")[4] for line in records)
    assert {line[-5:] for line in records if line.startswith("t1")} == {"1\t0\t."}
    bcftools("view", "-Oz", "-o", "out.vcf.gz", "out.vcf")
    bcftools("index", "out.vcf.gz")
    for name, expected in isolates.items():
        bcftools("consensus", "-f", "genome.fa", "-s", name, "-o", "rebuilt.fa", "out.vcf.gz")
        assert [str(own.seq) for own in SeqIO.parse(tmp_path / "rebuilt.fa", "fasta")][: len(expected)] == expected


@pytest.mark.slow
def test_phylip_and_the_heat_map_put_copies_together(seqwarp, tmp_path, isolates):
    (tmp_path / "copy.fa").write_bytes((tmp_path / "a.fa").read_bytes())
    lines = seqwarp(f"{COMPARE} a.fa c(1).fa copy.fa --format phylip --plot map.svg").stdout.decode().splitlines()
    count, a, c, copy = map(str.split, lines)
    far = a[2]
    assert int(far) > 20
    assert [count, a, c, copy] == [
        ["3"],
        ["a.fa", "0", far, "0"],
        ["c_1_.fa", far, "0", far],
        ["copy.fa", "0", far, "0"],
    ]
    picture = (tmp_path / "map.svg").read_text()
    assert picture.index(">a.fa<") < picture.index(">copy.fa<") < picture.index(">c(1).fa<")
    assert picture.count(f">{far}<") >= 4

    (tmp_path / "other.fa").write_text(fasta([dna(random.Random(2), 900)]))
    refusal = seqwarp(f"{COMPARE} a.fa other.fa b.fa --format phylip", status=2)
    assert "other.fa shares too little" in refusal.stderr and not refusal.stdout
