"""GenBank, EMBL and their forms for proteins read as in Biopython."""

import gzip
import io
import random

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord

from tests.support.damage import DAMAGED_BYTES, damaged
from tests.support.helpers import chunk_size, dna, run, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.inspection.signatures import inspect
from workers.engine.input.parse import flat, transcoding
from workers.engine.input.reader import Reader

ENTRY = """\
LOCUS       pOne                      25 bp    DNA     linear   SYN 01-JAN-2020
DEFINITION  unknown insert.
ACCESSION   AB000001 AB000002
VERSION     AB000001.3  GI:12
FEATURES             Location/Qualifiers
     source          1..25
ORIGIN
        1 acgtacgtac ggggcccctt
       21 ttnaa
//
"""
LETTERS = "ACGTACGTACGGGGCCCCTTTTNAA"
UNIPROT = """\
ID   TEST_ECOLI              Reviewed;          12 AA.
AC   P00001; Q00002;
DT   01-JAN-2000, integrated into UniProtKB/Swiss-Prot.
DT   01-JAN-2000, sequence version 2.
DT   01-JAN-2020, entry version 9.
DE   RecName: Full=Test protein;
DE            EC=1.1.1.1;
OS   Escherichia coli.
SQ   SEQUENCE   12 AA;  1400 MW;  0123456789ABCDEF CRC64;
     MKVLEEQIPF WW
//
"""


def entries(device, folder, content, alphabet=Alphabet.NUCLEOTIDE):
    """Each record's header and letters."""
    return [
        (batch.header_lines[i].decode(errors="replace"), batch.letters(i).tobytes().decode())
        for batch in Reader(saved(folder, "x", content), alphabet, Limits(), device)
        for i in range(len(batch))
    ]


def by_biopython(text, form):
    def header(record):
        tags = ["[topology=circular]"] * (record.annotations.get("topology") == "circular")
        return " ".join([record.id, *record.description.split(), *tags])

    return [(header(record), str(record.seq)) for record in SeqIO.parse(io.StringIO(text), form)]


def written(rng, form, count, longest, molecule="DNA"):
    records = []
    for i in range(count):
        letters = dna(rng, rng.randint(1, longest), "ACGTN" if molecule == "DNA" else "MKLEQ")
        record = SeqRecord(Seq(letters), f"AB{i:06}" + rng.choice(["", ".1", ".12"]), f"locus{i}")
        record.description = " ".join(rng.choices(["ORIGIN", "//", "circular", "LOCUS", "SQ"], k=rng.randint(1, 30)))
        record.annotations = {"molecule_type": molecule, "topology": rng.choice(["linear", "circular"])}
        record.features = [SeqFeature(SimpleLocation(0, 1), "gene", qualifiers={"note": record.description})]
        records.append(record)
    return "".join(record.format(form) for record in records)


@pytest.mark.parametrize("form", ["genbank", "embl"])
@pytest.mark.parametrize(("block", "newline"), [(1, "\r\n"), (61, "\r"), (500, "\n"), (1 << 20, "\r\n")])
def test_entries_are_those_of_biopython(cpu, tmp_path, monkeypatch, form, block, newline):
    monkeypatch.setattr(transcoding, "BLOCK_BYTES", block)
    text = written(random.Random(block), form, 12, 400)
    content = f"\ufeff\n# mine\n{text.strip()}".replace("\n//\n", "\n//\n \n").replace("\n", newline).encode()
    with chunk_size(300):
        assert entries(cpu, tmp_path, content) == by_biopython(text, form)
    assert entries(cpu, tmp_path, gzip.compress(content)) == by_biopython(text, form)


def test_proteins_are_those_of_biopython(cpu, tmp_path):
    for text, form in (written(random.Random(0), "genbank", 3, 200, "protein"), "genbank"), (UNIPROT * 2, "swiss"):
        assert entries(cpu, tmp_path, text, Alphabet.PROTEIN) == by_biopython(text, form)
    found = inspect(saved(tmp_path, "x", UNIPROT), Limits(), cpu)
    assert (found.format, found.alphabet, found.records, found.bases) == ("embl", "protein", 1, 12)


@pytest.mark.parametrize(
    ("locus", "accession", "header"),
    [
        ("NODE_1_length_25_cov_7.6125 bp   DNA linear", "", "NODE_1_length_25_cov_7.61"),  # Prokka
        ("my vector     25 bp ds-DNA     circular SYN", ".", "my_vector [topology=circular]"),  # SnapGene
        ("circular 25 bp", "unknown", "circular"),
        ("bare", "", "bare"),
    ],
)
def test_an_entry_with_no_accession_has_its_locus_name(cpu, tmp_path, locus, accession, header):
    text = f"LOCUS       {locus}\nACCESSION   {accession}\nVERSION     {accession}\n{ENTRY[ENTRY.index('FEAT') :]}"
    assert entries(cpu, tmp_path, text) == [(header, LETTERS)]


def test_a_release_file_has_a_title(cpu, tmp_path):
    text = f"GBSYN1.SEQ          Genetic Sequence Data Bank\n     June 15 2020\n\n{ENTRY}"
    assert entries(cpu, tmp_path, text) == [("AB000001.3 unknown insert", LETTERS)]


def test_a_flat_file_serves_as_signatures_and_as_samples(cpu, tmp_path):
    files = [saved(tmp_path, "x.gb", ENTRY.replace("ttnaa", "ttcaa"))]
    result = run("match", cpu, {"samples": files, "signatures": files})
    assert [row[:2] for row in result.matches] == [("AB000001.3", "AB000001.3")]
    with pytest.raises(InputError, match=r"cut\.gb, line 1: .* does not end with '//'"):
        run("match", cpu, {"samples": files, "signatures": [saved(tmp_path, "cut.gb", ENTRY[:-3])]})


@pytest.mark.parametrize("block", [40, 1 << 20])
@pytest.mark.parametrize(
    ("second", "error"),
    [
        (ENTRY[:-3], "11: the entry 'AB000001.3' does not end with '//'"),
        (ENTRY[:-3] + ENTRY, "11: .* does not end with '//'"),
        (ENTRY[:100], "11: .* does not end with '//'"),
        (ENTRY.replace("ttnaa", "tt"), "11: .* states 25 letters but has 22"),
        (ENTRY.split("ORIGIN")[0] + "CONTIG      join(AB000009.1:1..25)\n//\n", "11: .* has no sequence"),
        (ENTRY.replace("ttnaa", ">tnaa"), "19: '>' is not a sequence letter"),
        (ENTRY.replace("ttnaa", "ttqaa"), "19: 'Q' is not a nucleotide letter"),
        (ENTRY.replace("ttnaa", "tt-aa"), "19: .*gaps=drop"),
        (ENTRY.strip() + ENTRY, "20: text follows '//'"),
        ("\n>fasta\nACGT\n", "12: an entry should start here, with LOCUS"),
        (ENTRY.replace("ttnaa", "a" * (1 << 10)).removesuffix("\n//\n"), "19: the line has over"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_faults_name_their_line(cpu, tmp_path, monkeypatch, block, second, error):
    monkeypatch.setattr(transcoding, "BLOCK_BYTES", block)
    monkeypatch.setattr(flat, "MAX_LINE_BYTES", 500)
    with pytest.raises(InputError, match=f"^x, line {error}"):
        entries(cpu, tmp_path, ENTRY + second)


def test_fuzzing_never_loses_an_entry_or_a_letter(cpu, folder, monkeypatch, pytestconfig):
    """Damage to a few neighbouring bytes may change as many letters, and a cut may fall between entries."""
    rng, accepted = random.Random(0), 0
    texts = [(written(rng, form, 3, 150), form) for form in ("genbank", "embl") * 3]
    originals = [(text.encode(), [letters for _, letters in by_biopython(text, form)]) for text, form in texts]
    for _ in range(count := pytestconfig.getoption("fuzz")):
        monkeypatch.setattr(transcoding, "BLOCK_BYTES", rng.choice([200, 4096]))
        text, expected = rng.choice(originals)
        data = damaged(rng, text, text.index(b"\n"))
        try:
            found = [letters for _, letters in entries(cpu, folder, data)]
        except InputError:
            continue
        if text.startswith(data):
            expected = expected[: data.count(b"\n//")]
        assert [*map(len, found)] == [*map(len, expected)]
        assert sum(a != b for a, b in zip("".join(found), "".join(expected), strict=True)) <= DAMAGED_BYTES
        accepted += 1
    assert 0.1 < accepted / count < 0.9
