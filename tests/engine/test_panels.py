import csv
import gzip
import io
import random
from unittest.mock import patch

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import dna, fasta, run, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.device import open_device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.panels import reading
from workers.engine.input.parse.grammar import Gaps
from workers.engine.input.reader import Reader

F, R, P = "GACCTCAAGATCAGCGAAAT", "TCTGGTTACTGCCAGTTGAA", "ACCCCGCATTACGTTTGGTG"
PAIR = [("f", F), ("r", R)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder, cpu = tmp_path_factory.mktemp("panels"), open_device("cpu", threads=1)

    def read(content, gaps=Gaps.REFUSE):
        """Each signature's name and bases."""
        reader = Reader(saved(folder, "panel", content), Alphabet.NUCLEOTIDE, Limits(), cpu, gaps=gaps)
        batches, read.warnings, _ = reading.read_panel(reader, list)
        return [
            pair
            for batch in batches
            for pair in zip(
                batch.names(np.arange(len(batch))).to_pylist(),
                batch.residues.tobytes().decode().upper().split("\0")[:-1],
                strict=True,
            )
        ]

    return read


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def everywhere(oligo):
    """Files that hold it, each with the name that it gets."""
    return {f">x\n{oligo}\n": "x", f"{oligo}\n": "1", f"x\t{oligo}\n": "x", f'Name,Sequence\nx,"{oligo}"\n': "x"}


PRINTED = {
    f"5'-{F}-3'": F,
    f"5\u2032\u2013{F}\u20133\u2032": F,
    f"5\u2019 \u2212 {F} \u2212 3\u2019": F,
    f"5\u00b4{F}3\u00b4": F,
    f"5-{F}-3": F,
    f"5'-d({F})-3'": F,
    f"{F} (5'-3')": F,
    f"3'-{F}-5'": F[::-1],
    f"{F}-5'": F[::-1],
    f"3'-BHQ1-{F}[A/G]rU-FAM-5'": "UR" + F[::-1],
    f"/5Phos/{F}": F,
    f"5'-P-{F}-OH-3'": F,
    f"/56-FAM/{F}/ZEN/{R}/3IABkFQ/": F + R,
    f"/5Biosg//iSp18/{F}/3InvdT/": F,
    f"/52MOErA/*/i2FC/{F}/ideoxyI//iMe-dC//iBiodT//idSp/{R}/3ddC/": f"AC{F}NCTN{R}C",
    f"FAM-{F}-TAMRA": F,
    f"{F}-TAMRA": F,
    f"{F} TAMRA": F,
    f"{F} MGB": F,
    f"VIC-{F}-MGB-NFQ": F,
    f"5'-6-FAM-{F}-BHQ-1-3'": F,
    f"5'-Cy5-{F}-BHQ-3'": F,
    f"Texas Red-5'-{F}-3'-BHQ2": F,
    f"[6FAM]{F}[BHQ1dT]{R}[Phos]": f"{F}T{R}",
    f"(HEX){F}(TAMRA)": F,
    f"A*C*{F}*T": f"AC{F}T",
    f"+A{F}[+C]{{G}}+T": f"A{F}CGT",
    f"{F}rGrGrG": F + "GGG",
    f"{F.lower()}rGrG+G": F + "GGG",
    f"mAmG{F}": "AG" + F,
    f"mA{F}": "A" + F,
    f"{F}rG": F + "G",
    f"{F}-dTdT": F + "TT",
    f"{F}rUGACT": F + "UGACT",
    f"{F}dTdT": F + "TT",
    f"{F}I{R}i": f"{F}N{R}N",
    f"{F}[A/G](C/T)[A/C/G][AT](N:25252525)T": F + "RYVWNT",
    f"{F}(N)4(GT)2T{{3}}VN": F + "NNNNGTGTTTTVN",
    "5'- GAC CTC AAG TAM AGC GA -3'": "GACCTCAAGTAMAGCGA",
    "GAC CTC AAG ATC AGC G": "GACCTCAAGATCAGCG",
    "GAC-CTC-AAG-RYC-AGC-G": "GACCTCAAGRYCAGCG",
    f"5'-{F}-{R}-3'": F + R,
    "GTGyCAGCmGCCGCGGTAA": "GTGYCAGCMGCCGCGGTAA",
    "gtgccagcmGCCGCGGTAA": "GTGCCAGCMGCCGCGGTAA",
}


@pytest.mark.parametrize("gaps", [Gaps.REFUSE, Gaps.UNKNOWN])
@pytest.mark.parametrize("printed", PRINTED)
def test_an_oligo_is_its_bases(read, printed, gaps):
    for text, name in everywhere(printed).items():
        assert read(text, gaps) == [(name, PRINTED[printed])], text


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        (f"{F}...{R}", "joins two sequences"),
        (f"{F}\u2026{R}", "joins two sequences"),
        (f"5'-{F}-5'", "disagree"),
        (f"5'-{F}-3' 5'-{R}-3'", "among its bases"),
        (f"{F}[i7]{R}", r"'\[i7\]' is no known"),
        (f"{F}/iNew/{R}", "'/iNew/' is no known"),
        (f"{F}/iSp18/{R}", "no certain number"),
        (f"{F}-TAMARA", "'TAMARA' could be a label"),
        (f"{F}T30VN", "if it counts bases"),
        (f"{F}(N8)", "no known"),
        (f"{F}(N)999", "repeats add more"),
        (f"^{F}", r"'\^' is neither"),
        (f"{F}E{R}", "'E' is not a nucleotide"),
        ("GTGCCAGCmGCCGCGGTAA", "write G or MG"),
    ],
)
def test_what_is_not_sure_is_refused_by_name(read, printed, cause):
    for text, name in everywhere(printed).items():
        with pytest.raises(InputError, match=cause) as refusal:
            read(text, Gaps.DROP)
        assert refusal.value.line == text.count("\n")
        assert name == "1" or "signature 'x'" in str(refusal.value)


def test_an_oligo_may_be_wrapped_among_comments_and_other_records(read):
    text = f"# 5'\n>a\n3'-{F}\n; note\n{R}-5'\n>b\n  1 gacctcaaga tcagcgaaat\n//\n>c\nAC--GT\n"
    assert read(text, Gaps.UNKNOWN) == [("a", (F + R)[::-1]), ("b", F), ("c", "ACNNGT")]
    with pytest.raises(InputError, match=r"line 10: .*gaps=drop"):
        read(text)


TABLES = {
    "ARTIC": f"name\tpool\tseq\tlength\t%gc\ttm (use 65)\nf\tp_1\t{F}\t20\t45.0\t60.1\nr\tp_1\t{R}\t20\t45.0\t60.9\n",
    "BED": f"# scheme\nMN1.3\t4\t24\tf\t1\t+\t{F}\t\t\nMN2.3\t80\t100\tr\t1\t-\t{R}\n",
    "BED with blanks": f"MN1.3  4 24  f 1 + {F}\nMN1.3 80 100 r 1 - {R}\n",
    "FastQC": f'# one "line, per entry\n#\n\nf\t\t\t{F}\n\nr\t{R}',
    "IDT tubes": f"f,{F},25nm,STD\nr,/5Phos/{R},100nm,HPLC\n",
    "IDT plate": f"Plate Name,Well Position,Name,Sequence\nP1,A1,f,{F}\nP2,A2,r,{R}\n",
    "untitled plate": f"A1,f,{F}\nA2,r,{R}\n",
    "numbered": f"1\tf\t{F}\n2\tr\t{R}\n",
    "title rows": f"Primers for GATA;;\nordered by me;;\n;;\nOligo;Tm;5'-3'\nf;59,4;{F}\n;;\nr;60,1;{R}\n",
    "foreign titles": f"Bezeichnung;Sequenz\nf;{F}\n; old;{P}\nr;{R}\n",
    "empty first column": f";Name;Sequence\n;f;{F}\n;r;{R}\n",
    "some empty first cells": f";Name;Sequence\nN;f;{F}\n;N;old;{P}\n;r;{R}\n",
    "margin": f",Primers\n,f,{F}\n,#old,{P}\n,r,{R}\n",
    "commented titles": f"#Gene\tName\tSequence\nN\tf\t{F}\nE\tr\t{R}\n",
    "titles again": f"Name,DNA\nf,{F}\nName,DNA\n#old,{P}\nr,{R}\n",
    "sequence first": f"{F},f\n{R},r\n",
    "quoted": f'"Name","Note","Sequence"\r\n"f","a, b\nc","{F}"\r\n"r","","{R[:9]}\n{R[9:]}"\r\n',
    "colons": f"f: 5'-{F}-3'\nr:{R}\n",
    "blanks": f"f {F}\nr   {R}\n",
    "blanks and triplets": f"f 5'-{F[:3]} {F[3:]}-3'\nr 5'-{R}-3'\n",
    "headers": f">f\t{F}\n>r\t{R}\n",
    "backward": f"Name,Sequence (3\u2032\u21925\u2032)\nf,{F[::-1]}\nr,5'-{R}-3'\n",
    "UTF-16": f"Name\tSequence\r\nf\t{F}\r\nr\t{R}\r\n".encode("utf-16"),
    "Windows-1252": f"Name;Sequence;\u00b0C\nf;5\u2019\u2013{F};60\nr;{R};61\n".encode("cp1252"),
    "gzip": gzip.compress(f"f,{F}\rr,{R}\r".encode()),
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_has_a_signature_in_each_row(read, table):
    assert (read(TABLES[table]), read.warnings) == (PAIR, [])


@pytest.mark.parametrize(
    ("text", "signatures"),
    [
        (
            f"Small RNA 3' Adapter\t\t{F}\nAdapter, Index 1\t{R}\n",
            [("Small_RNA_3'_Adapter", F), ("Adapter,_Index_1", R)],
        ),
        (f"ackA\t{F}\nGATA\t{R}\n", [("ackA", F), ("GATA", R)]),
        (f"ackA {F}\nPrimer two {R}\n", [("ackA", F), ("Primer_two", R)]),
        ("MboI,GATC\nEcoRI,GAATTC\nAluI,AGCT\n", [("MboI", "GATC"), ("EcoRI", "GAATTC"), ("AluI", "AGCT")]),
        ("i_ACGTACGT,ACGTACGT\ni_TTGCATGC,TTGCATGC\n", [("i_ACGTACGT", "ACGTACGT"), ("i_TTGCATGC", "TTGCATGC")]),
        (f"My order\nSequence (5'-3')\n{F}\n\n{R}\n", [("3", F), ("5", R)]),
        (f"Name,Sequence\n,{F}\n7,{R}\n", [("2", F), ("7", R)]),
        (f"Pool,Sequence\n1,{F}\n1,{R}\n", [("2", F), ("3", R)]),
        (f"Gene,Name,Sequence\nN,f,{F}\n,#2,{R}\n", [("f", F), ("#2", R)]),
        (f"Gene,Forward,Note,Reverse\nN1,{F},new,{R}\n", [("N1_Forward", F), ("N1_Reverse", R)]),
        (f"Name,Sequence\nprobe,GATC\nf,{F}\n", [("probe", "GATC"), ("f", F)]),
        (f"Gene,Primers\nN1,F: {F}\n,R: {R}\n", [("N1_F", F), ("N1_R", R)]),
        (f'"Sequence"\n"{F}"\n', [("2", F)]),
        (f"N1\x01f,{F}\n", [("N1_f", F)]),
        (f"N1,{F},{R}\n", [("N1_1", F), ("N1_2", R)]),
        (
            f"Gene,Forward primer (5'-3'),Tm,Reverse primer,Probe\nN1,{F},60,{R},NA\nN2,-,,{F},FAM-{P}-BHQ1\n",
            [("N1_Forward", F), ("N1_Reverse", R), ("N2_Reverse", F), ("N2_Probe", P)],
        ),
        (f"Gene,Fwd name,Fwd seq,Rev name,Rev seq\nN1,f,{F},r,{R}\n", PAIR),
        (f"Gene,Direction,Sequence\nN1,F,{F}\n,R,{R}\n", [("N1_F", F), ("N1_R", R)]),
        ("GATC\nGGATCC\n" + F, [("1", "GATC"), ("2", "GGATCC"), ("3", F)]),
    ],
)
def test_names_come_from_the_table(read, text, signatures):
    assert read(text) == signatures


def test_what_a_table_leaves_out_is_said(read):
    assert read(f"Name,Sequence,Amplicon\nf,{F},{F}{P}\nPool 2\nr,{R},{P}{R}\nlater,,\n") == PAIR
    column, rows = read.warnings
    assert "'Amplicon'" in column
    assert "2, the first on line 3 ('Pool 2')" in rows


def test_a_workbook_is_read_from_its_sheet_with_sequences(read):
    rows = [["Order 12"], [], [None, "Name", "Sequence", "Tm"], [None, "f", F, 59.5], [None, "r", R, 60]]
    assert read(workbook(notes=[["Keep cold"]], primers=rows)) == PAIR
    assert read(workbook(fasta=[[">f"], [F], [">r"], [R]])) == PAIR
    with pytest.raises(InputError, match="'old', 'new'"):
        read(workbook(old=rows, new=rows))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"tnaA\n{F}\nackA\n{R}\n", "line 1: 'tnaA' looks like a name"),
        (f"{F}\nKRAS\n{R}\n", "line 2: 'KRAS' looks like a name"),
        (f"{F}\ngatB\n", "line 2: 'gatB' looks like a name"),
        (f"GATA\n{F}\nTATA\n{R}\n", "line 1: 'GATA' looks like a name"),
        ("KRAS\nACGTACGT\n", "line 1: 'KRAS' looks like a name"),
        (f"tnaA,,\n{F},,\n", "line 1: 'tnaA' looks like a name"),
        (f">f\n{F}\ntnaA\n{R}\n", "line 3: 'tnaA' looks like a name"),
        (f">f\n{F}\nKRAS\n{R}\n", "line 3: 'KRAS' looks like a name"),
        (f">f\r\n{F * 200}\r\n\r\nATM\r\n{R}\r\n", "line 4: 'ATM' looks like a name"),
        (f"5'-{F}\n{R}-3'\n", "line 1: an oligo goes on"),
        (f"{F} {R}\n", "one sequence or two"),
        (f"f,{F} bad\n", "'bad' could be a word"),
        (f"f,{F};{R}\n", "several kinds of separator"),
        (f"cat\n{F}\n", "line 1: 'cat' looks like a name"),
        (f"16S forward\n{F}\n", "line 1: '16S forward' looks like a name"),
        (f"My primers\n>f\n{F}\n", "line 1: text comes before"),
        (f"f,{F[:9]}O{F[9:]}\nr,{R}\n", "line 1: signature 'f'"),
        (f"f,{F}\nr,TBD\n", "line 2: signature 'r'"),
        (f"name,sequence\nprimer 1,to be ordered\nr,{R}\n", "line 2: signature 'primer_1'"),
        (f"N1,{F},{R}-New\nN2,{P},{R}-New\n", "line 1: signature 'N1_2'"),
        (f"a,1,{F}\nb,1,{F}\nc,1,{F}\nd,{R}\n", "line 4: .*same column"),
        (f"f,{F}\nr\t{R}\np,{P}\n", "line 2: .*same column"),
        (f'f,{F},"note\nr,{R},\n', "line 1: a quote is not closed"),
        (f"Primer A {F}\n", "line 1: .*where the name ends"),
        ("MN1.3\t4\t24\tf\t1\t+\n", "no sequences were found"),
        (">p\nMKIVAGHRSTYKKMW\n", "looks like a protein"),
        (f"f,{F}" + ",x" * 1000, "over 1,000 columns"),
        (f"f,{F}\nr\0,{R}\n", "line 2: .*zero byte"),
        ("%PDF-1.4", "a PDF document"),
    ],
)
def test_a_doubtful_file_is_refused_at_its_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@settings(max_examples=100)
@given(
    seed=st.integers(0, 2**32),
    delimiter=st.sampled_from("\t,;"),
    order=st.permutations(range(5)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_titled_columns_may_come_in_any_order(read, seed, delimiter, order, quoting):
    rng, text = random.Random(seed), io.StringIO()
    names = rng.sample(["ackA", "CAT", "GATA3", "27F", "a,b;c", "12", "N", "\u00e9"], rng.randint(1, 8))
    signatures = [(name, dna(rng, rng.randint(6, 40))) for name in names]
    rows = [(*signature, rng.choice(["", "see: this, that"]), rng.random(), "GATA") for signature in signatures]
    rows.insert(0, ("Name", "Sequence", "Notes", "Tm", "Gene"))
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([row[at] for at in order] for row in rows)
    assert read(text.getvalue()) == signatures


def test_a_clean_file_is_left_to_the_reader(read):
    rng = random.Random(1)
    sequences = [dna(rng, 30, "ACGT" * 5 + "MRD") + "A" for _ in range(200)] + ["acgtr" + "ACGT" * 600]
    with patch.object(reading, "rewrite", side_effect=AssertionError):
        for text in (fasta(sequences), "\n".join(sequences), fasta(sequences).lower()):
            assert [bases for _, bases in read(text)] == [sequence.upper() for sequence in sequences]


def test_notation_in_a_file_too_large_to_rewrite_is_refused(read):
    with patch.object(reading, "MAX_PANEL_BYTES", 20):
        assert read(f">a\n{F}--{R}\n", Gaps.DROP) == [("a", F + R)]
        for text in (f">a\n{F}rGrGrG\n", f">a\n{F}-TAMRA\n", f"f,{F}\nr,{R}\n"):
            with pytest.raises(InputError, match="a file of their own"):
                read(text, Gaps.DROP)


def test_a_job_finds_a_table_s_oligos_and_keeps_its_warnings(device, tmp_path):
    inputs = {
        "samples": [saved(tmp_path, "s.fa", f">s\nTT{F}{R}\n")],
        "signatures": [saved(tmp_path, "order", f"f,FAM-{F}-TAMRA\nr,3'-{R[::-1]}-5'\nlater,\n", "order")],
    }
    for _resident in range(2):
        result = run("match", device, inputs)
        assert [row[1:5] for row in result.matches] == [("f", "+", 2, 22), ("r", "+", 22, 42)]
        assert ["'later'" in warning for warning in result.warnings] == [True]
