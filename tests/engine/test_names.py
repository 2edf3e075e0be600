import gzip
import random
from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fasta, fastq, run, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import all_names
from workers.engine.input.names import StreamedNames, told_apart
from workers.engine.input.reader import Reader


def batches(cpu, folder, files):
    for name, headers in files.items():
        records = (header if "\n" in header else f"{header}\nA" for header in headers)
        file = saved(folder, name, "".join(f">{record}\n" for record in records))
        yield from Reader(file, Alphabet.NUCLEOTIDE, Limits(), cpu)


def held(cpu, folder, files):
    return all_names(told_apart(list(batches(cpu, folder, files)))).to_pylist()


def streamed(cpu, folder, files, **options):
    named = StreamedNames(**options)
    return all_names([named(each) for each in batches(cpu, folder, files)]).to_pylist()


@pytest.mark.parametrize(
    ("files", "when_held", "when_streamed"),
    [
        ({"a": ["Barcode 1", "Barcode 2", "spike in"]}, "Barcode_1 Barcode_2 spike", "Barcode Barcode_2 spike"),
        ({"a.fa": ["contig x"], "b 1.fa": ["contig x"]}, "contig|a.fa contig|b_1.fa", "contig contig_x"),
        ({"a.fa": ["contig"], "b.fa": ["contig"]}, "contig|a.fa contig|b.fa", "contig contig|b.fa"),
        ({"a": ["gene", "gene", "gene"]}, "gene|1 gene|2 gene|3", "gene gene|2 gene|3"),
        ({"a": ["p_1", "p 1", "p 2"]}, "p_1 p_1|1 p_2", "p_1 p p_2"),
    ],
)
def test_shared_names_are_told_apart(cpu, tmp_path, files, when_held, when_streamed):
    assert held(cpu, tmp_path, files) == when_held.split()
    assert streamed(cpu, tmp_path, files) == when_streamed.split()


HEADERS = st.lists(st.text("a1_| ", max_size=3), min_size=1, max_size=8)


@given(st.fixed_dictionaries({"1": HEADERS, "a": HEADERS}), st.integers(1, 60))
def test_names_come_out_distinct_however_the_files_are_cut(cpu, folder, files, chunk):
    names = [(header.split() or [""])[0] for headers in files.values() for header in headers]
    with chunk_size(chunk):
        in_pieces = held(cpu, folder, files), streamed(cpu, folder, files)
    assert in_pieces == (held(cpu, folder, files), streamed(cpu, folder, files))
    assert [len(set(each)) for each in in_pieces] == [len(names)] * 2
    assert all(new == old for old, new in zip(names, in_pieces[0], strict=True) if Counter(names)[old] == 1)


@pytest.mark.parametrize("chunk", [1, 1000])
def test_a_record_that_comes_again_may_keep_its_name(cpu, tmp_path, chunk):
    files = {"a": ["ref\nACGT", "ref\nacgt", "ref\nAGCT", "ref\nACGT", "ref\nAGCT"]}
    with chunk_size(chunk):
        assert streamed(cpu, tmp_path, files, same_letters_share=True) == ["ref", "ref", "ref|2", "ref", "ref|2"]


@pytest.mark.parametrize("room", [1 << 30, 0])
def test_search_tells_queries_and_targets_apart(device, tmp_path, room):
    rng = random.Random(0)
    file = saved(tmp_path, "x", "".join(f">protein {n}\n{dna(rng, 80, 'ARNDCQEGHILKMFPSTWYV')}\n" for n in "12"))
    with patch.object(Device, "resident_bytes", room):
        hits = run("search", device, {"queries": [file], "targets": [file]}).hits
    assert [(*hit[:2], hit[14]) for hit in hits] == [("protein", "protein_1", "1"), ("protein_2", "protein_2", "2")]


def test_compare_tells_contigs_apart(device, tmp_path):
    rng = random.Random(0)
    files = [saved(tmp_path, name, f">contig_1\n{dna(rng, 500)}\n") for name in ("a.fa", "b.fa")]
    rows = run("compare", device, {"queries": files, "targets": files}).alignments
    assert [(row[0], row[3]) for row in rows] == [("contig_1|a.fa", "contig_1"), ("contig_1|b.fa", "contig_1|b.fa")]


READS = [dna(random.Random(seed), 30) for seed in range(3)]


@pytest.mark.parametrize(
    "copy",
    [fasta(READS), gzip.compress(fasta(READS).encode()), fasta(READS).lower(), fastq(READS, ["I" * 30] * 3)],
    ids=["same bytes", "compressed", "lower case", "FASTQ"],
)
def test_the_same_reads_twice_are_refused(device, tmp_path, copy):
    other = fasta([READS[0], READS[1][::-1], READS[2]])
    files = [saved(tmp_path, *each) for each in [("other", other), ("R1", fasta(READS)), ("R2", copy)]]
    with pytest.raises(InputError, match=r"^R2: it has the same records as R1"):
        run("kmers", device, {"reads": files})
    with pytest.raises(InputError, match=r"^R1: it is given twice"):
        run("match", device, {"samples": [files[1]] * 2, "signatures": files[:1]})
    assert run("kmers", device, {"reads": files[:2]}).summary.records == 6


def test_empty_files_may_come_twice(device, tmp_path):
    assert run("kmers", device, {"reads": [saved(tmp_path, name, "") for name in "ab"]}).summary.records == 0
