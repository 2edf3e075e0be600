import gzip
import random
from collections import Counter, defaultdict
from itertools import chain
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from tests.support.helpers import chunk_size, dna, fasta, memory_budget, reverse_complement, saved
from workers.engine.algorithms.kmer_sets import building
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Job, Limits
from workers.engine.contract.pipeline import execute
from workers.engine.device import open_device
from workers.engine.input.inflate import card, card_stream
from workers.engine.kinds import KINDS
from workers.engine.output.reads import bgzf

FILTER = KINDS["filter"]


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    """So that a GPU parses even a small gzip file, and in several batches."""
    monkeypatch.setattr(card_stream, "LEAST_CARD_BYTES", 0)
    monkeypatch.setattr(card, "MIN_WINDOW_BYTES", 9001)
    monkeypatch.setattr(card, "MAX_WINDOW_BYTES", 9001)


def run(device, folder, reads, references, identity=None, limits=None, **params):
    inputs = {
        "reads": [saved(folder, f"reads{i}", content) for i, content in enumerate(reads)],
        "references": [
            saved(folder, f"ref{i}", text, identity and identity + text) for i, text in enumerate(references)
        ],
    }
    tables, written, progress = defaultdict(list), [bytearray() for _ in reads], []
    job = Job(
        FILTER, inputs, FILTER.params(**params), limits or Limits(), write=lambda i, more: written[i].extend(more)
    )
    outcome = execute(job, device, lambda table, rows: tables[table].extend(rows.to_pylist()), progress.append)
    assert progress == sorted(progress)
    texts = [gzip.decompress(content).decode() for content in written]
    return SimpleNamespace(**tables, **vars(outcome), written=written, texts=texts)


def windows(sequence, k):
    """Each one's canonical k-mer, or None."""
    letters = sequence.upper().replace("U", "T")
    each = (letters[at : at + k] for at in range(len(letters) - k + 1))
    return [None if window.strip("ACGT") else min(window, reverse_complement(window)) for window in each]


def as_fastq(records):
    return "".join(
        f"@{name}\n{letters}\n+\n{(name.replace(' ', '!') * 999)[: len(letters)]}\n" for name, letters in records
    )


def as_fasta(records):
    return "".join(f">{name}\n{letters}\n" for name, letters in records)


def in_members(text, size):
    return b"".join(gzip.compress(text[at : at + size].encode()) for at in range(0, len(text), size))


def drawn_read(rng, genomes):
    genome = rng.choice(genomes)
    read = genome[rng.randrange(len(genome)) :][: rng.choice([0, 10, 33, 64, 150, 700])]
    read = "".join(rng.choice("ACGTNRuc") if rng.random() < 0.02 else base for base in read)
    return rng.choice([read, reverse_complement(read), read.lower(), dna(rng, len(read))])


@pytest.mark.parametrize("seed", range(48))
def test_equals_a_plain_set(device, folder, seed):
    rng = random.Random(seed)
    k = [31, 32, 1, 5, 12, 16, 21, 25][seed % 8]
    params = {"k": k, "min_kmers": rng.choice([1, 2, 30]), "min_share": rng.choice([0, 0.05, 0.5])}
    params["keep"] = rng.choice(["matched", "unmatched"])
    shared = dna(rng, 200) + "A" * 50 + "T" * 40
    low_complexity = "".join("A" * 24 + dna(rng, 8) for _ in range(30))  # a large bucket
    references = [
        [dna(rng, 900, "ACGT" * 50 + "Nacgt") + shared, dna(rng, 3), low_complexity][: rng.randint(1, 3)]
        for _ in range(rng.choice([1, 1, 2, 3]))
    ]
    layout, spell = rng.choice(["single", "two files", "interleaved"]), rng.choice([as_fastq, as_fastq, as_fasta])
    ending = rng.choice([" {}:N:0 x", "/{}", ".{}"])
    mates = [1] if layout == "single" else [1, 2]
    fragments = [
        [(f"SRR1.{i}{ending.format(mate)}", drawn_read(rng, [*chain(*references)])) for mate in mates]
        for i in range(150)
    ]

    def files(chosen):
        by_file = [[pair[mate] for pair in chosen] for mate in (0, 1)] if layout == "two files" else [chain(*chosen)]
        return [*map(spell, by_file)]

    sets = {f"ref{i}": {*chain(*(windows(each, k) for each in own))} - {None} for i, own in enumerate(references)}
    everything, kept, sources, shares = set().union(*sets.values()), [], Counter(), Counter()
    for fragment in fragments:
        own = [window for _, letters in fragment for window in windows(letters, k)]
        found = sum(window in everything for window in own)
        matches = found >= params["min_kmers"] and found / len(own) >= params["min_share"]
        kept += [fragment] * (matches == (params["keep"] == "matched"))
        shares[-(-100 * found // max(len(own), 1)) / 100, "matched" if matches else "unmatched"] += len(mates)
        if matches:
            first, *others = (name for name, kmers in sets.items() if kmers & {*own})
            sources[None if others else first] += len(mates)

    given = [in_members(text, rng.choice([3000, 10**6])) if rng.random() < 0.7 else text for text in files(fragments)]
    with chunk_size(rng.choice([5000, 10**6])), memory_budget(device, rng.choice([20_000, 1 << 28, 1 << 28])):
        result = run(device, folder, given, [*map(fasta, references)], **params)
    assert result.texts == files(kept)
    assert +Counter({row["file"]: row["reads"] for row in result.references}) == sources
    verdicts = "matched", "unmatched"
    assert +Counter({(row["share"], each): row[each] for row in result.shares for each in verdicts}) == shares
    summary = result.summary
    assert (summary.reads, summary.reads_kept) == (150 * len(mates), len(kept) * len(mates))
    assert [summary.bases, summary.bases_kept] == [sum(len(s) for _, s in chain(*own)) for own in (fragments, kept)]
    assert (summary.paired, summary.reference_kmers) == (layout != "single", len(everything))


@pytest.fixture(scope="module")
def sample():
    """A host, and the records of two files of mates. Every third pair is not the host's."""
    rng = random.Random(1)
    host = dna(rng, 20_000)
    reads = [host[rng.randrange(19_000) :][:100] if i // 2 % 3 else dna(rng, 100) for i in range(2400)]
    mates = [[(f"p{i} {mate + 1}:N:0", read) for i, read in enumerate(reads[mate::2])] for mate in range(2)]
    return SimpleNamespace(host=fasta([host]), mates=mates)


def test_the_bytes_depend_on_nothing_but_the_reads(device, folder, sample, monkeypatch):
    texts = [*map(as_fastq, sample.mates)]
    wanted = run(open_device("cpu", threads=1), folder, texts, [sample.host])
    assert wanted.texts == [as_fastq(records[::3]) for records in sample.mates]

    monkeypatch.setattr(bgzf, "_RUN_BYTES", bgzf.BLOCK_TEXT_BYTES)
    repeated_titles = texts[0].replace("\n+\n", "\n+p\n")
    wrapped_late = texts[1][:-50] + "\n" + texts[1][-50:]
    given = [in_members(repeated_titles, 7001), in_members(wrapped_late, 20_000)]
    with (
        patch.object(building, "_join", wraps=building._join) as parts,
        memory_budget(device, 200_000),
        chunk_size(9999),
    ):
        assert run(device, folder, given, [sample.host]) == wanted
    assert parts.call_count > 2
    assert run(device, folder, [texts[0].replace("\n", "\r\n"), given[1]], [sample.host]) == wanted


def test_a_set_stays_only_if_it_is_whole(device, folder, sample):
    reads, references = [as_fastq(sample.mates[0][:30])], [sample.host + ">primer\nACGT\n"]
    with patch.object(building, "parts", wraps=building.parts) as built:
        with memory_budget(device, 200_000), patch.object(building, "_MAX_ENTRIES", 9000):
            first = run(device, folder, reads, references, "stays")
        assert [run(device, folder, reads, references, "stays") for _ in range(2)] == [first, first]
    assert built.call_count == 2
    assert [warning.partition(",")[0] for warning in first.warnings] == [
        "ref0: 1 of its 2 references have under 31 bases"
    ]


def test_hundreds_of_references(device, folder):
    rng = random.Random(2)
    genomes = [dna(rng, 40) for _ in range(260)]
    result = run(
        device, folder, [fasta([genomes[0], genomes[259], genomes[1] + genomes[257]])], [fasta([g]) for g in genomes]
    )
    assert {row["file"]: row["reads"] for row in result.references if row["reads"]} == {"ref0": 1, "ref259": 1, None: 1}


@pytest.mark.parametrize("pack", [str, lambda text: in_members(text, 5000)], ids=["plain", "gzip"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda a, b: [a, b[:1] + b[2:]],
            "reads0: mates are out of step: record 2 is 'p1', but that of reads1 is 'p2'",
        ),
        (lambda a, b: [a, b[1:]], "record 1 is 'p0', but that of reads1 is 'p1'"),
        (lambda a, b: [a[7:], b], "record 1 is 'p7', but that of reads1 is 'p0'"),
        (lambda a, b: [a, b[1:], [(name, "ACGT") for name, _ in a]], "record 1 is 'p0', but that of reads1 is 'p1'"),
        (lambda a, b: [[*chain(*zip(a, b, strict=True))][1:]], "record 1 is 'p0', but the next is 'p1'"),
        (lambda a, b: [a[:250] + a[251:], b], "record 251 is 'p251', but that of reads1 is 'p250'"),
        (lambda a, b: [a, b[:-1]], "reads1: it ends after 299 records, but its mates in reads0 go on"),
        (lambda a, b: [a[:9], b], "reads0: it ends after 9 records, but its mates in reads1 go on"),
        (lambda a, b: [[*chain(*zip(a, b, strict=True))][:-1]], "interleaved, but the last record, 'p299', has none"),
        (lambda a, b: [[*chain(*zip(a, b[:2] + b[3:], strict=False))]], "record 5 is 'p2', but the next is 'p3'"),
    ],
)
def test_mates_out_of_step_fail(device, folder, sample, change, message, pack):
    given = [pack(as_fastq(records)) for records in change(*(records[:300] for records in sample.mates))]
    with chunk_size(7000), pytest.raises(InputError, match=message):
        run(device, folder, given, [sample.host])
    assert not run(device, folder, given, [sample.host], mates="none").summary.paired


def test_each_file_finds_its_own_mates(device, folder, sample):
    one, two = (records[:60] for records in sample.mates)
    index = [(name, "ACGTACGT") for name, _ in one[30:]]
    numbered = [(f"SRR7.{i}", letters) for i, (_, letters) in enumerate(one, 1)]
    files = [two[:30], one[30:], numbered, [], one[:30], two[30:], index]
    result = run(device, folder, [*map(as_fastq, files)], [sample.host])
    assert result.texts == [as_fastq(records[::3]) for records in files]
    assert [row["mates"] for row in result.files][:5] == ["reads4", "reads5, reads6", None, None, "reads0"]


def test_says_what_it_could_not_judge(device, folder, sample):
    one, two = (as_fastq(records[30 * mate :][:30]) for mate, records in enumerate(sample.mates))
    assert "reads1: it holds second mates" in run(device, folder, [one, two], [sample.host]).warnings[0]

    swapped = run(device, folder, [sample.host], [in_members(one, 5000)])
    assert swapped.warnings == ["ref0: these references are reads: are the roles swapped?"]
    assert "of all possible 9-mers" in run(device, folder, [one], [sample.host], k=9).warnings[0]
    assert not run(device, folder, [one], [sample.host], k=15).warnings

    result = run(device, folder, ["ACGT\nGGCC\n", "ACGT\n"], [sample.host])
    assert result.texts == [">1\nACGT\n>2\nGGCC\n", ">1\nACGT\n"]
    assert "3 of 3 reads are too short to match" in result.warnings[0]

    result = run(device, folder, [""], [sample.host])
    assert (result.written, result.summary.share_kept) == ([bgzf.END_MARKER], None)


def test_refusals(device, folder, sample):
    reads = as_fastq(sample.mates[0][:9])
    for given, references, message in [
        ([reads], [fasta(["ACGTN" * 20])], "no reference has 31 bases in a row"),
        ([reads], [sample.host, fasta(["A" * 30])], "ref1: its references all have under 31 bases"),
        ([reads], [sample.host, ""], "ref1: the file holds no references"),
        ([reads, reads], [sample.host], "same records as reads0"),
        ([reads], [sample.host] * 2, "same records as ref0"),
    ]:
        with pytest.raises(InputError, match=message):
            run(device, folder, given, references)
    with pytest.raises(InputError, match="SEQWARP_MAX_GENOME_BASES"):
        run(device, folder, [reads], [sample.host], limits=Limits(max_genome_bases=19_999))
