"""`align` on reads as they come: from either strand, with mates, and with names that others have too."""

import random
import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from tests.engine.test_shards import collected, in_shards
from tests.support.helpers import chunk_size, dna, fasta, reverse_complement, run, saved
from workers.engine.contract.job import Job
from workers.engine.contract.pipeline import execute
from workers.engine.kinds.align.spec import ALIGN, AlignParams
from workers.engine.kinds.synthetic import Synthetic
from workers.engine.output.formats import Result
from workers.engine.output.renderings import find_format

GENOME, OTHER = dna(random.Random(0), 600), dna(random.Random(1), 600)
TARGETS = f">genome\n{GENOME}\n>other\n{OTHER}\n"
LEFT, RIGHT = GENOME[100:160], reverse_complement(GENOME[340:400])


def inputs(folder, queries, targets):
    files = [saved(folder, f"{number}.fq", text) for number, text in enumerate(queries)]
    return {"queries": files, "targets": [saved(folder, "targets.fa", targets)]}


def reads(*records):
    return "".join(f"@{header}\n{letters}\n+\n{'I' * len(letters)}\n" for header, letters in records)


def sam(device, folder, queries, targets=TARGETS, **params):
    """The text, its lines' fields, and the job's warnings."""
    params, tables = (
        AlignParams(**{"pairing": "all", "strand": "both", "keep_letters": True} | params),
        defaultdict(list),
    )
    job = Job(ALIGN, inputs(folder, queries, targets), params)
    outcome = execute(job, device, lambda table, batch: tables[table].append(batch))

    def read(table, columns=()):
        return [batch.select(columns or batch.schema.names) for batch in tables[table]]

    text = b"".join(find_format(ALIGN, None, "sam").write(Result(params, outcome.summary, read, read))).decode()
    return text, [line.split("\t") for line in text.splitlines() if line[0] != "@"], outcome.warnings


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"cigar": False},
        {"min_score": 100},
        {"mode": "global"},
        {"mode": "semiglobal"},
        {"scoring": "edit"},
        {"scoring": "quality"},
        {"band": 20},
    ],
)
def test_a_query_on_the_other_strand_is_named_with_both_scores(device, tmp_path, params):
    noisy = Synthetic(1).mutate(GENOME[:150], 0.08)
    files = inputs(tmp_path, [reads(("good", noisy), ("flipped", reverse_complement(noisy)))], f">t\n{GENOME[:150]}\n")
    given = run("align", device, files, **params | {"min_score": None}).alignments[1][2]
    both = run("align", device, files, **params, strand="both")
    assert both.warnings == []
    assert run("align", device, files, **params).warnings == [
        f"'flipped' fits 't' far better on the other strand, scoring {both.alignments[1][2]} instead of {given}: "
        "set strand=both to align each query on its better strand"
    ]


def test_a_reverse_primer_is_noticed(device, tmp_path):
    assert run("align", device, inputs(tmp_path, [fasta([RIGHT[:20]])], f">t\n{GENOME}\n")).warnings


@pytest.mark.parametrize("params", [{}, {"mode": "global"}, {"mode": "semiglobal"}, {"scoring": "edit"}])
def test_unrelated_sequences_raise_no_warning(device, tmp_path, params):
    rng = random.Random(2)
    queries, targets = (fasta(dna(rng, rng.randrange(200)) for _ in range(100)) for _ in range(2))
    assert not run("align", device, inputs(tmp_path, [queries], targets), pairing="all", **params).warnings


@pytest.mark.parametrize("params", [{}, {"pairing": "all", "min_score": 60}])
def test_the_sample_and_the_mates_are_the_same_in_shards(device, tmp_path, monkeypatch, params):
    ones, others = (reads(*((f"r{i}", letters) for i in range(1500))) for letters in (LEFT, RIGHT))
    targets = TARGETS + f">copy\n{GENOME}\n" if params else f">t\n{GENOME}\n"
    job = Job(ALIGN, inputs(tmp_path, [ones, others], targets), AlignParams(**params))
    whole = collected(lambda emit: execute(job, device, emit))
    monkeypatch.setattr(device.kernels("workers.engine.algorithms.dp"), "TASK_PAIRS", 101)
    with chunk_size(20_000):
        assert in_shards(job, device, 7) == whole
    [warning] = whole[1].warnings
    assert 20 < int(re.search(r"at least (\d+) more", warning)[1]) < 500
    assert whole[1].summary.paired


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("second_first", [False, True])
@pytest.mark.parametrize("suffix", ["/{}", ".{}", " {}:N:0:ACGT"])
def test_mates_are_flagged_as_pairs(device, tmp_path, suffix, second_first, interleaved):
    pairs = [(LEFT, RIGHT), (RIGHT, "NNNN"), (LEFT, OTHER[10:70]), ("NNNN", "NNNN")]
    mates = [[(f"SRR1.{i + 1}{suffix.format(m + 1)}", pair[m]) for i, pair in enumerate(pairs)] for m in (0, 1)]
    mates = mates[::-1] if second_first else mates
    files = [reads(*sum(zip(*mates, strict=True), ()))] if interleaved else [reads(*each) for each in mates]
    with chunk_size(200):
        _, lines, warnings = sam(device, tmp_path, files)
    assert not warnings
    assert {" ".join(line[:4] + line[6:9]) for line in lines if int(line[1]) < 256} == {
        "SRR1.1 99 genome 101 = 341 300",
        "SRR1.1 147 genome 341 = 101 -300",
        "SRR1.2 89 genome 341 * 0 0",
        "SRR1.2 165 * 0 genome 341 0",
        "SRR1.3 65 genome 101 other 11 0",
        "SRR1.3 129 other 11 genome 101 0",
        "SRR1.4 77 * 0 * 0 0",
        "SRR1.4 141 * 0 * 0 0",
    }
    assert [int(line[1]) & 261 for line in lines if int(line[1]) >= 256] == [257] * 5


def test_lanes_single_reads_and_a_mate_below_min_score(device, tmp_path):
    files = [
        reads((name, letters))
        for name, letters in (("a", LEFT), ("b", LEFT), ("c/1", LEFT), ("a", RIGHT), ("b", "ACGT"))
    ]
    _, lines, _ = sam(device, tmp_path, ["", *files], f">t\n{GENOME}\n", pairing="zip", min_score=60)
    assert [" ".join(line[:2]) for line in lines] == ["a 99", "b 73", "c/1 0", "a 147"]
    assert sam(device, tmp_path, files, min_score=1000)[1] == []


@pytest.mark.parametrize("names", [["x", "x", "x", "x"], ["S.1", "S.2", "S.3", "S.4"], ["x", "y", "y", "z"], [""] * 2])
def test_queries_that_only_share_a_name_each_have_a_primary_line(device, tmp_path, names):
    _, lines, warnings = sam(device, tmp_path, [reads(*((name, LEFT) for name in names))])
    assert ([int(line[1]) & ~16 for line in lines], warnings) == ([0, 256] * len(names), [])


@pytest.mark.parametrize("last", [[], [("stranger", RIGHT)]])
@pytest.mark.parametrize("interleaved", [False, True])
def test_mates_out_of_step_are_left_single(device, tmp_path, interleaved, last):
    ones, others = [(f"r{i}", LEFT) for i in range(10)], [(f"r{i}", RIGHT) for i in range(9)] + last
    files = [reads(*sorted(ones + others))] if interleaved else [reads(*ones), reads(*others)]
    _, lines, [warning] = sam(device, tmp_path, files, min_score=60)
    assert {line[1] for line in lines} == {"0", "16"}
    assert "pair 10 has two names or lacks a read" in warning


@pytest.mark.parametrize(("pairing", "names"), [("all", ["t|1", "t|2", "t|3"]), ("zip", ["t", "t|2"])])
@pytest.mark.parametrize("chunk", [300, 10_000])
def test_different_targets_never_share_a_header_line(device, tmp_path, pairing, names, chunk):
    targets = f">t\n{GENOME}\n>t\n{OTHER}\n>t\n{GENOME}\n"
    with chunk_size(chunk):
        text, lines, _ = sam(device, tmp_path, [fasta([LEFT, OTHER[:60], LEFT])], targets, pairing=pairing)
    assert re.findall(r"@SQ\tSN:(\S+)", text) == names
    assert [line[2] for line in lines if line[1] == "0"] == [names[0], names[1], names[0]]


@pytest.mark.skipif(not shutil.which("samtools"), reason="needs samtools")
def test_samtools_counts_the_pairs_and_gives_them_back(device, tmp_path):
    def samtools(line):
        return subprocess.run(
            ["samtools", *line.split()], cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    ones, others = [("a", LEFT), ("b", RIGHT), ("c", LEFT)], [("a", RIGHT), ("b", LEFT), ("c", "NNNN")]
    (tmp_path / "out.sam").write_text(sam(device, tmp_path, [reads(*ones), reads(*others)])[0])
    counts = samtools("flagstat out.sam")
    assert all(
        each in counts for each in ("6 + 0 primary\n", "3 + 0 read2", "4 + 0 properly paired", "1 + 0 singletons")
    )
    samtools("sort -n -o sorted.bam out.sam")
    samtools("fastq -1 one.fq -2 other.fq sorted.bam")
    assert [(tmp_path / name).read_text() for name in ("one.fq", "other.fq")] == [reads(*ones), reads(*others)]


def test_files_of_bare_sequences_are_no_mates(device, tmp_path):
    """Every such file names its records 1, 2, 3."""
    queries = [saved(tmp_path, name, text) for name, text in (("a", "ACGTAC\nGGTACC\n"), ("b", "TTGTAC\nCGTACC\n"))]
    result = run("align", device, {"queries": queries, "targets": [saved(tmp_path, "t", ">t\nACGTACC\n")]})
    assert (result.summary.alignments, result.summary.paired) == (4, False)
