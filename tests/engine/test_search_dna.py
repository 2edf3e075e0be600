"""`search` with DNA on either side: coordinates, several hits to a pair, and BLAST itself."""

import gzip
import operator
import random
import shutil
import subprocess
from collections import Counter
from itertools import product
from unittest.mock import patch

import pyarrow as pa
import pytest
from Bio.Seq import translate

from tests.engine.test_shards import collected, in_shards, job_of
from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from tests.support.searches import NATURAL, PLAIN, PROGRAMS, coding, rows, search
from workers.engine.algorithms.hits import collecting, seeded
from workers.engine.algorithms.statistics.karlin_altschul import DNA_KARLIN_ALTSCHUL
from workers.engine.contract.pipeline import execute
from workers.engine.kinds.search import reading
from workers.engine.kinds.search.formats import blast6
from workers.engine.kinds.search.spec import HITS
from workers.engine.output.formats import Result


def changed(rng, sequence, letters, share):
    """Not at its ends, so that an alignment's are plain."""
    inner = (rng.choice(letters) if rng.random() < share else letter for letter in sequence[10:-10])
    return sequence[:10] + "".join(inner) + sequence[-10:]


def planted(program, seed=0, genes=6):
    """Queries and targets, of which the DNA holds two unequal copies of each gene, in all frames."""
    rng = random.Random(seed)
    proteins = [dna(rng, rng.randrange(60, 150), NATURAL) for _ in range(genes)]
    short = [coding(rng, protein) for protein in proteins] if program == "blastn" else proteins
    long = []
    for number, gene in enumerate(short):
        copies = [changed(rng, gene, "ACGT" if program == "blastn" else NATURAL, share) for share in (0.03, 0.15)]
        copies = copies if program == "blastn" else [coding(rng, copy) for copy in copies]
        long.append(dna(rng, 300 + number) + copies[0] + dna(rng, 500) + reverse_complement(copies[1]) + dna(rng, 90))
    others = [dna(rng, 400, NATURAL if program == "blastx" else "ACGT") for _ in range(30)]
    return (long, short + others) if program == "blastx" else (short, long + others)


@pytest.mark.parametrize("program", PROGRAMS)
def test_rows_and_letters_are_those_of_the_files(device, tmp_path, program):
    queries, targets = planted(program)
    result = search(device, tmp_path, queries, targets, keep_letters=True, max_evalue=1e-8)
    assert (result.summary.program, result.summary.hits, result.summary.queries_with_hits) == (program, 12, 6)
    assert [(hit.query[1:], hit.strand) for hit in rows(result)] == list(product("012345", "+-"))
    for hit, letters in zip(rows(result), result.letters, strict=True):
        whole = queries[int(hit.query[1:])], targets[int(hit.target[1:])]
        spans = [whole[0][hit.query_start : hit.query_end], whole[1][hit.target_start : hit.target_end]]
        assert (hit.query_length, hit.target_length) == tuple(map(len, whole))
        assert (hit.query_coverage, hit.target_coverage) == pytest.approx(
            [len(span) / len(own) for span, own in zip(spans, whole, strict=True)], abs=1e-6
        )
        side = int(program == "tblastn")
        start, end = (hit.target_start, hit.target_end) if side else (hit.query_start, hit.query_end)
        spans[side] = reverse_complement(spans[side]) if hit.strand == "-" else spans[side]
        frame = start % 3 + 1 if hit.strand == "+" else -1 - (len(whole[side]) - end) % 3
        spans[side], frame = (spans[side], None) if program == "blastn" else (translate(spans[side]), frame)
        assert (list(letters), hit.frame) == (spans, frame)
        assert hit.mismatches == sum(a != b for a, b in zip(*letters, strict=True))
    assert program == "blastn" or {hit.frame for hit in rows(result)} >= {1, 2, 3, -1}


@pytest.mark.skipif(not shutil.which("blastn"), reason="needs BLAST+")
@pytest.mark.parametrize(
    ("program", "params"),
    [
        ("blastx", {}),
        ("tblastn", {"genetic_code": 4}),
        *(("blastn", {"gap_open": gaps[0], "gap_extend": gaps[1]}) for gaps in DNA_KARLIN_ALTSCHUL),
    ],
)
def test_blast6_is_blasts(cpu, tmp_path, program, params):
    result = search(cpu, tmp_path, *planted(program, 1), max_evalue=1e-8, **params)
    table = pa.RecordBatch.from_pylist(list(map(vars, rows(result))), HITS.schema)
    ours = b"".join(blast6(Result(None, result.summary, lambda _: [table], None))).decode()

    kind = "prot" if program == "blastx" else "nucl"
    subprocess.run(["makeblastdb", "-in", "targets", "-dbtype", kind], cwd=tmp_path, check=True, capture_output=True)
    flags = "-task blastn" if program == "blastn" else "-comp_based_stats 0 -seg no -sum_stats false"
    names = {"genetic_code": "db_gencode", "gap_open": "gapopen", "gap_extend": "gapextend"}
    flags += "".join(f" -{names[name]} {value}" for name, value in params.items())
    command = f"{program} -query queries -db targets -evalue 1e-8 -outfmt 6 {flags}".split()
    theirs = subprocess.check_output(command, cwd=tmp_path, text=True)

    ours, theirs = (sorted(line.split("\t") for line in text.splitlines()) for text in (ours, theirs))
    assert len(theirs) == 12
    assert [row[:10] + row[11:] for row in ours] == [row[:10] + row[11:] for row in theirs]
    assert [float(row[10]) for row in ours] == pytest.approx([float(row[10]) for row in theirs], rel=0.04, abs=0)


@pytest.mark.parametrize("program", ["blastx", "blastn"])
def test_max_hits_counts_for_each_stretch_of_a_long_query(device, tmp_path, program):
    rng = random.Random(2)
    popular, rare = dna(rng, 200, NATURAL), dna(rng, 70, NATURAL)
    genes = coding(rng, popular), coding(rng, rare)
    relatives, letters = (genes, "ACGT") if program == "blastn" else ((popular, rare), NATURAL)
    targets = [changed(rng, relatives[number == 9], letters, 0.02) for number in range(10)]
    queries = [dna(rng, 500) + genes[0] + reverse_complement(genes[1]), "".join(genes)]
    result = search(device, tmp_path, queries, targets, max_hits=3)
    found = Counter((hit.query, hit.target == "t9") for hit in rows(result))
    assert found == {("q0", False): 3, ("q0", True): 1, ("q1", False): 3}
    assert result.warnings == ["queries cut off at max_hits=3: 2, the first 'q0'"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_blocks_groups_and_shards_change_nothing(device, cpu, tmp_path, program):
    """Overlapping pieces of genes are many, so that `max_hits` cuts between the blocks."""
    rng, (queries, targets) = random.Random(3), planted(program, 3, genes=4)
    step = 1 if program == "blastx" else 3
    for target in targets[:4] * 12:
        start = rng.randrange(max(len(target) - 50 * step, 1))
        targets.append(target[start : start + step * rng.randrange(30, 120)])
    queries += ["".join(queries), queries[0][40:46], ""]
    job = job_of(tmp_path, "search", queries, targets, max_hits=2, keep_letters=True)
    whole = collected(lambda emit: execute(job, cpu, emit))
    assert any("cut off" in warning for warning in whole[1].warnings)
    with (
        chunk_size(1000),
        patch.object(reading, "BLOCK_LETTERS", 8000),
        patch.object(seeded, "GROUP_LETTERS", 1500),
        patch.object(collecting, "LEAST_TASK_ROWS", 3),
    ):
        assert in_shards(job, device, 2) == whole
        with memory_budget(device, 1 << 22), patch.object(type(device), "resident_bytes", 0):
            assert collected(lambda emit: execute(job, device, emit)) == whole


@pytest.mark.parametrize("program", ["blastx", "tblastn"])
def test_in_translation_a_repeat_finds_its_gene_and_not_other_repeats(device, tmp_path, program):
    rng = random.Random(5)
    protamine, with_run = "M" + dna(rng, 60, "RRRRS"), dna(rng, 80, NATURAL) + "Q" * 40 + dna(rng, 80, NATURAL)
    proteins = [protamine, with_run]
    others = [protamine[:30] + "W" + protamine[31:], dna(rng, 80, NATURAL) + "Q" * 40 + dna(rng, 80, NATURAL)]
    flank = 30 if program == "blastx" else 700
    genes = [dna(rng, flank) + coding(rng, protein) + dna(rng, flank) for protein in others]
    sides = (genes, proteins) if program == "blastx" else (proteins, genes)
    assert {row[:2] for row in search(device, tmp_path, *sides).hits} == {("q0", "t0")}
    assert ("q1", "t1") in [row[:2] for row in search(device, tmp_path, *sides, mask=False).hits]


@pytest.mark.parametrize("program", ["blastx", "tblastn"])
def test_genes_of_repeats_are_found_on_a_contig(device, tmp_path, program):
    """A protamine by its own protein, and a pentapeptide repeat, which is masked too, by one half like it."""
    rng = random.Random(8)
    protamine = "M" + dna(rng, 40, "RRRRRSP")
    loose = "".join("A" + rng.choice("DN") + rng.choice("LF") + dna(rng, 2, NATURAL) for _ in range(40))
    genes = [coding(rng, protein) for protein in (protamine, changed(rng, loose, NATURAL, 0.5))]
    sides = ["".join(dna(rng, 9000) + gene + "TAA" for gene in genes) + dna(rng, 9000)], [protamine, loose]
    hits = search(device, tmp_path, *(sides if program == "blastx" else sides[::-1])).hits
    assert sorted(row[:2] for row in hits) == [("q0", "t0"), ("q0", "t1") if program == "blastx" else ("q1", "t0")]


def test_the_genetic_code_is_used_even_where_the_genome_is_resident(device, tmp_path):
    protein = PLAIN.replace("A", "W")
    genome = coding(random.Random(6), protein.replace("W", "M"))
    genome = "".join("TGA" if letter == "W" else genome[3 * at : 3 * at + 3] for at, letter in enumerate(protein))
    for code, is_exact in (1, False), (4, True):
        best = rows(search(device, tmp_path, [protein], [genome], "mycoplasma", genetic_code=code))[0]
        assert (best.identity == 1) == is_exact


def test_gzip_reads_give_what_fasta_gives_and_mates_keep_their_names(device, tmp_path):
    rng, (genes, proteins) = random.Random(7), planted("blastx")
    reads = [gene[at : at + 150] for gene in genes for at in rng.sample(range(800), 20)]
    targets = [saved(tmp_path, "t", fasta(proteins))]
    packed = gzip.compress(fastq(reads, ["I" * len(read) for read in reads]).encode())
    plain = run("search", device, {"queries": [saved(tmp_path, "fa", fasta(reads))], "targets": targets})
    pair = run("search", device, {"queries": [saved(tmp_path, name, packed) for name in "12"], "targets": targets})
    assert len(plain.hits) > 30
    assert pair.hits == plain.hits * 2


@pytest.mark.parametrize("program", PROGRAMS)
def test_stricter_limits_only_leave_hits_out(device, tmp_path, program):
    """Though no gap-free part of these alignments comes near such a limit."""
    rng, (queries, targets) = random.Random(8), planted(program)
    genes = targets if program == "blastx" else queries
    step = 40 if program == "blastn" else 20
    genes[:6] = [
        "".join(gene[at : at + step - rng.randint(1, 2)] for at in range(0, len(gene), step)) for gene in genes[:6]
    ]
    hits = rows(search(device, tmp_path, queries, targets))
    for limit, column, passes in ("min_score", "score", operator.ge), ("max_evalue", "evalue", operator.le):
        middle = sorted(getattr(hit, column) for hit in hits)[len(hits) // 2]
        expected = [hit for hit in hits if passes(getattr(hit, column), middle)]
        assert rows(search(device, tmp_path, queries, targets, **{limit: middle})) == expected
