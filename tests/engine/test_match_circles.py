"""Circular records, and amplicons on lines and circles."""

import random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.helpers import dna, fastq, memory_budget, reverse_complement, run, saved
from tests.support.panels import blurred, edited, match
from workers.engine.algorithms.patterns import facing, scanner
from workers.engine.kinds.match import amplicons
from workers.engine.kinds.match.spec import MatchParams

ERRORS = st.sampled_from([{}, {"mismatches": 1}, {"edits": 1}, {"edits": 3}])


def circles_and_signatures(rng):
    """Some circles are shorter than some signatures, which then go round them more than once."""
    circles = [dna(rng, rng.choice([1, 5, 9, 12, 30, 200])) for _ in range(3)]

    def cut():
        circle = rng.choice(circles)
        signature = (circle * 40)[rng.randrange(len(circle)) :][: rng.choice([6, 10, 12, 25])]
        return edited(rng, rng.choice([str, reverse_complement])(signature), rng.randrange(2))

    return [dna(rng, 40), "", *(blurred(rng, circle, 0.01) for circle in circles)], [cut() for _ in range(5)]


def on_repeats(device, folder, circle, signatures, **params):
    """The rows in the middle lap of a linear record of many, for the signatures that fit."""
    fitting = [each if len(each) - params.get("edits", 0) <= len(circle) else "" for each in signatures]
    if not circle or not any(fitting):
        return []
    origin = (laps := 2 + 100 // len(circle)) * len(circle)
    rows = match(device, folder, [circle * (2 * laps + 1)], fitting, **params).matches
    return [
        (*row[1:3], row[3] - origin, row[4] - origin, *row[5:10], max(row[4] - origin - len(circle), 0))
        for row in rows
        if 0 <= row[3] - origin < len(circle)
    ]


@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    errors=ERRORS,
    report=st.sampled_from(["all", "first", "best"]),
    budget=st.sampled_from([4000, 10**9]),
)
def test_a_circle_is_one_lap_of_its_repeats(device, cpu, folder, seed, errors, report, budget):
    circles, signatures = circles_and_signatures(random.Random(seed))
    expected = []
    for i, circle in enumerate(circles):
        rows = on_repeats(cpu, folder, circle, signatures, report="best" if report == "best" else "all", **errors)
        firsts = {row[0]: row for row in reversed(rows)}.values()
        expected += [(f"r{i}", *row) for row in rows if report != "first" or row in firsts]
    with memory_budget(device, budget):
        result = match(device, folder, circles, signatures, circular=True, report=report, **errors)
    assert result.matches == expected
    assert result.summary.bases == sum(map(len, circles))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    errors=ERRORS,
    report=st.sampled_from(["all", "best"]),
    circular=st.booleans(),
    longest=st.sampled_from([12, 24, 60, 5000]),
    size=st.sampled_from([20, 10_000]),
)
def test_amplicons_are_the_rows_that_face_each_other(device, folder, seed, errors, report, circular, longest, size):
    samples, signatures = circles_and_signatures(random.Random(seed))
    with (
        patch.object(scanner, "SPAN_HITS", size),
        patch.object(facing, "CHUNK_PAIRS", 10 * size),
        patch.object(amplicons, "BATCH_LETTERS", 500 * size),
    ):
        result = match(
            device, folder, samples, signatures, circular=circular, report=report, max_amplicon=longest, **errors
        )
    expected = []
    for a in (row for row in result.matches if row[2] == "+"):
        sample, products = samples[int(a[0][1:])], []
        for b in (row for row in result.matches if row[2] == "-" and row[0] == a[0]):
            start = a[4] + (b[3] - a[4]) % len(sample) if circular else b[3]
            end = start + b[4] - b[3]
            if start >= a[4] and end - a[3] <= longest:
                row = a[0], a[1], b[1], a[3], end, end - a[3], a[8], a[9] + b[9], a[6] + b[6], (sample * 20)[a[3] : end]
                products.append((start, b[1], row))
        expected += [row for *_, row in sorted(products)]
    assert result.amplicons == expected
    assert result.summary.amplicons == len(expected)


PLASMID, PRIMER = "TTACAGGCCGCGCCGGCGGA", "GGATTACA"


@pytest.mark.parametrize(
    ("description", "says_so"),
    [
        ("pUC [topology=circular] [gcode=11]", True),
        ("length=20 depth=1.00x circular=true", True),
        ("len=20 circular=Y", True),
        ("Circular=True", True),
        ("length=20 circular=false", False),
        ("[topology=linear]", False),
        ("circular RNA virus", False),
        ("class=contig suggestCircular=yes", False),
    ],
)
def test_a_header_decides_unless_the_parameter_does(device, tmp_path, description, says_so):
    inputs = {
        "samples": [saved(tmp_path, "a.fa", f">line\n{PLASMID}\n>p {description}\n{PLASMID}\n>last\n{PLASMID}\n")],
        "signatures": [saved(tmp_path, "b", PRIMER)],
    }
    found = [[row[0] for row in run("match", device, inputs, circular=given).matches] for given in (None, True, False)]
    assert found == [["p"] * says_so, ["line", "p", "last"], []]


def test_qualities_go_round_too(device, tmp_path):
    reads = fastq([PLASMID], ["+" * 5 + "!" * 12 + "?" * 3])
    inputs = {"samples": [saved(tmp_path, "a.fq", reads)], "signatures": [saved(tmp_path, "b", PRIMER)]}
    assert run("match", device, inputs, circular=True).matches == [("r0", "1", "+", 17, 25, 0, 0, 17.5, "a.fq", 0, 5)]


def test_bed_and_fasta_across_the_origin(seqwarp):
    (seqwarp.directory / "p.fa").write_text(f">p circular=true\n{PLASMID}\n")
    (seqwarp.directory / "primers.fa").write_text(f">F\n{PRIMER}\n>R\n{reverse_complement(PLASMID[7:15])}\n")
    job = "run match --samples p.fa --signatures primers.fa --device cpu"
    assert seqwarp(f"{job} --format bed").stdout == b"p\t7\t15\tR\t0\t-\np\t17\t20\tF\t0\t+\np\t0\t5\tF\t0\t+\n"
    seqwarp(f"{job} --max-amplicon 18 -o products.fa")
    assert (seqwarp.directory / "products.fa").read_text() == f">p:17-35|F|R p.fa\nGGA{PLASMID[:15]}\n"
    assert "needs a job with max_amplicon\n" in seqwarp(f"{job} --format fasta", status=2).stderr


def test_no_amplicon_in_short_reads_is_not_a_negative(device, folder):
    gene = dna(random.Random(0), 400)
    primers = [gene[:20], reverse_complement(gene[-20:])]
    [warning] = match(device, folder, [gene[:150], gene[-150:]], primers, max_amplicon=500).warnings
    assert "150 bases on average" in warning
    assert not match(device, folder, [gene], primers, max_amplicon=300).warnings


@pytest.mark.parametrize("given", [{"strand": "forward"}, {"report": "first"}])
def test_parameters_that_would_hide_amplicons_are_refused(given):
    with pytest.raises(ValidationError, match="max_amplicon needs"):
        MatchParams(max_amplicon=100, **given)
