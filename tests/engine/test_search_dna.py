"""`search` with DNA on either side: frames, programs, coordinates, several hits to a pair, and BLAST itself."""

import gzip
import operator
import random
import shutil
import subprocess
from collections import Counter
from itertools import product
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import translate

from tests.engine.test_search import codes, search
from tests.engine.test_search_thresholds import NATURAL, PLAIN
from tests.engine.test_shards import collected, in_shards, job_of
from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS, PROTEIN_LETTERS
from workers.engine.algorithms.exact import interface as exact
from workers.engine.algorithms.frames.genetic_codes import GENETIC_CODES, amino_acids
from workers.engine.algorithms.frames.interface import Reading, read_frames
from workers.engine.algorithms.hits import collecting, seeded
from workers.engine.algorithms.statistics.karlin_altschul import DNA_KARLIN_ALTSCHUL
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import execute
from workers.engine.input.alphabets import IUPAC
from workers.engine.kinds.search import reading
from workers.engine.kinds.search.formats import blast6
from workers.engine.kinds.search.spec import HITS, SearchParams
from workers.engine.output.formats import Result

PROGRAMS = ["blastx", "tblastn", "blastn"]
CODONS = ["".join(codon) for codon in product("ACGT", repeat=3)]
SYNONYMS = {letter: [codon for codon in CODONS if translate(codon) == letter] for letter in set(NATURAL)}


def coding(rng, protein):
    return "".join(rng.choice(SYNONYMS[letter]) for letter in protein)


def changed(rng, sequence, letters, share):
    """Not at its ends, so that an alignment's are plain."""
    inner = (rng.choice(letters) if rng.random() < share else letter for letter in sequence[10:-10])
    return sequence[:10] + "".join(inner) + sequence[-10:]


def rows(result):
    return [SimpleNamespace(**dict(zip(HITS.schema.names, row, strict=True))) for row in result.hits]


def frames_of(device, how, records, letters):
    offsets = np.cumsum([0, *(len(record) + 1 for record in records)])
    given = device.upload(codes("\0".join([*records, ""])).copy()), device.upload(offsets)
    found, offsets = map(device.download, read_frames(device, how, *given))
    frames = letters[found[: offsets[-1]]].tobytes().decode().split(".")[:-1]
    assert np.diff(offsets).tolist() == [len(frame) + 1 for frame in frames]
    return frames


def test_genetic_codes_are_biopythons():
    assert GENETIC_CODES.keys() == unambiguous_dna_by_id.keys()
    for number, table in unambiguous_dna_by_id.items():
        assert amino_acids(number) == "".join(table.forward_table.get(codon, "*") for codon in CODONS)
    with pytest.raises(ValueError, match="no genetic_code 7; choose from 1, 2, 3, 4, 5, 6, 9"):
        SearchParams(genetic_code=7)


@pytest.mark.parametrize("code", [1, 2, 22])
def test_strands_and_frames_against_plain_python(device, code):
    rng = random.Random(code)
    records = [dna(rng, length, "ACGTacgu" * 4 + "RYKMSWBDHVN") for length in [*range(9), 1023, 0, 0, 2500, 31, 1]]
    strands = [
        strand
        for record in records
        for strand in (reverse_complement(reverse_complement(record)), reverse_complement(record))
    ]
    assert frames_of(device, Reading.strands(), records, IUPAC_LETTERS) == strands

    def amino_acid(codon):
        meanings = {translate("".join(each), code) for each in product(*map(IUPAC.get, codon))}
        return meanings.pop() if len(meanings) == 1 else "X"

    expected = [
        "".join(amino_acid(strand[at : at + 3]) for at in range(phase, len(strand) - 2, 3))
        for strand in strands
        for phase in range(3)
    ]
    assert frames_of(device, Reading.translation(code), records, PROTEIN_LETTERS) == expected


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


@pytest.mark.parametrize("program", ["blastp", *PROGRAMS])
def test_short_queries_get_their_first_exact_matches(device, tmp_path, program):
    rng = random.Random(4)
    targets = [dna(rng, 600, "ACGT" if program in PROGRAMS[1:] else NATURAL) for _ in range(8)]

    def frames(record, is_translated, both_strands):
        strands = [record, reverse_complement(record)] if both_strands else [record]
        if not is_translated:
            return strands
        return [translate(strand[at:][: (len(strand) - at) // 3 * 3]) for strand in strands for at in range(3)]

    texts = [frames(target, *[program == "tblastn"] * 2) for target in targets]
    pieces = [rng.choice(rng.choice(texts))[at : at + length] for at, length in enumerate([1, 2, 3, 4, 7, 12, 13, 30])]
    queries = [coding(rng, piece) for piece in pieces] if program == "blastx" else pieces
    expected = Counter()
    for number, query in enumerate(queries):
        for frame in filter(None, frames(query, program == "blastx", program in ("blastx", "blastn"))):
            for text in (text for own in texts for text in own if set(frame) != {"*"}):
                copies = sum(text.startswith(frame, at) for at in range(len(text)))
                expected[f"q{number}"] += min(copies, 1) if program == "blastp" else copies

    alphabets = {"alphabet": "dna" if program in ("blastx", "blastn") else "protein"}
    params = alphabets | {"target_alphabet": "dna" if program in PROGRAMS[1:] else "protein", "mode": "seeded"}
    everything = rows(search(device, tmp_path, queries, targets, max_evalue=1e-90, max_hits=10**6, **params))
    assert Counter(hit.query for hit in everything) == expected
    assert {hit.identity for hit in everything} == {1}
    with patch.multiple(exact, _FIRST_LETTERS=500, _ROOM=100):
        few = rows(search(device, tmp_path, queries, targets, max_evalue=1e-90, max_hits=5, **params))
    assert few == [hit for query in expected for hit in [each for each in everything if each.query == query][:5]]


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


@pytest.mark.parametrize(
    ("queries", "targets", "params", "program"),
    [
        (["ACGTTGCA"], [PLAIN], {}, "blastx"),
        (["gugycagcmgccgcgguaa"], ["ACGU" * 5], {}, "blastn"),
        ([PLAIN], ["ACGU" * 5, "NNNN"], {}, "tblastn"),
        (["MKV"], [PLAIN], {}, "blastp"),
        ([], ["ACGT"], {}, "tblastn"),
        (["GATTACA"], [PLAIN], {"alphabet": "protein"}, "blastp"),
        (["GATTACA"], ["ACGT"], {"alphabet": "protein", "target_alphabet": "dna"}, "tblastn"),
        (["GGNTAYWSNRARMG"], ["ACGT"], {"alphabet": "dna"}, "blastn"),
        (["GGNTAYWSNRARMG"], [PLAIN], {"alphabet": "dna"}, "blastx"),
        (["GATTACA"], ["ACGT" * 300], {"alphabet": "protein"}, "tblastn"),
        (["DYKDDDDK"], ["ACGT"], {}, "tblastn"),
    ],
)
def test_the_alphabets_choose_the_program(cpu, tmp_path, queries, targets, params, program):
    assert search(cpu, tmp_path, queries, targets, **params).summary.program == program


@pytest.mark.parametrize(
    ("queries", "targets", "params", "message"),
    [
        (["GGNTAYWSNRARMG"], ["ACGT"], {}, "queries could be protein, or DNA .* set alphabet"),
        ([PLAIN * 9, "CAAGGCGGGAGTTTTCCGTT"], [PLAIN], {}, "'q1' looks like DNA"),
        (["ACGT" * 999, PLAIN], [PLAIN], {}, "line 4"),
        (["ACGT"], [PLAIN], {"mode": "exhaustive"}, "leave mode unset"),
        (["ACGT"], ["ACGT"], {"gap_open": 11, "gap_extend": 1}, "DNA has no published statistics .* 5/2"),
        (["ACGT"], ["ACGT"], {"matrix": "PAM30", "gap_open": 9}, "PAM30 is for proteins"),
        ([PLAIN], [PLAIN], {"gap_open": 5, "gap_extend": 2}, "BLOSUM62 has no published statistics"),
    ],
)
def test_refusals(cpu, tmp_path, queries, targets, params, message):
    with pytest.raises(InputError, match=message):
        search(cpu, tmp_path, queries, targets, **params)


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


def test_a_degenerate_primer_finds_the_sites_that_it_stands_for(device, tmp_path):
    rng = random.Random(9)
    sites = "GGACTACCAGGGTATCTAAT", reverse_complement("GGACTACTCGGGTTTCTAAT"), "GGACTACCTGGGTATCTAAT"
    targets = [dna(rng, 500) + site + dna(rng, 500) for site in sites]
    queries = ["GGACTACNVGGGTWTCTAAT", "ACGTACGTACGTACGATCGATCGWNNNNNNN", sites[0].replace("GGG", "GNG")]
    result = search(device, tmp_path, queries, targets, max_evalue=1e-9)
    assert [(hit.target, hit.strand, hit.target_start, hit.target_end, hit.score) for hit in rows(result)] == [
        ("t0", "+", 500, 520, 30),
        ("t1", "-", 500, 520, 30),
    ]
    assert any("too ambiguous to get exact matches: 2, the first 'q1'" in w for w in result.warnings)


@pytest.mark.parametrize(("unit", "count"), [("TTAGGG", 20), ("CA", 13)])
def test_dna_that_is_all_repeat_gets_its_exact_matches_and_a_warning(device, tmp_path, unit, count):
    rng = random.Random(10)
    result = search(device, tmp_path, [unit * count], [dna(rng, 5000) + "C" + "GT" + unit * 60 + "G" + dna(rng, 4000)])
    assert [hit.target_start for hit in rows(result)] == [5003 + len(unit) * at for at in range(61 - count)]
    assert any("mostly repeats: 1, the first 'q0'" in warning for warning in result.warnings)


def test_a_peptide_that_is_taken_for_dna_is_told_so(cpu, tmp_path):
    [warning] = search(cpu, tmp_path, ["GATTACA"], [PLAIN], max_evalue=1e-6).warnings
    assert "for peptides, set alphabet=protein" in warning
