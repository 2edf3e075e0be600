import io
import random
import re

import numpy as np
import pytest
from Bio import SeqIO
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fastq, read, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.inspection.sequences import inspect
from workers.engine.input.parse.grammar import Gaps
from workers.engine.input.qualities import OffsetCheck
from workers.engine.input.reader import Reader


@st.composite
def records(draw):
    sequence = draw(st.text("ACGTacgtNnRYUX", max_size=80))
    # Few quality letters, so that wrapped qualities often look like records.
    quality = draw(st.text("@+AI!~", min_size=len(sequence), max_size=len(sequence)))
    return draw(st.text("r1@>+|é漢\"'", max_size=8)), sequence, quality


STYLES = st.fixed_dictionaries(
    {
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "width": st.sampled_from([1, 2, 3, 7, 32, 1000]),
        "mark": st.sampled_from(["", "\ufeff"]),
        "gap": st.sampled_from(["", "", "\n", " \n\n", "# ACGT >a\n ;\n"]),
        "tail": st.sampled_from(["", "", " \t"]),
        "last_newline": st.booleans(),
    }
)


def styled(blocks, newline, width, mark, gap, tail, last_newline):
    """`blocks` are records, as lists of whole lines and of tuples of text to wrap."""
    text = ""
    for block in blocks:
        text += gap
        for part in block:
            lines = [part] if isinstance(part, str) else re.findall(f".{{1,{width}}}", part[0]) or [""]
            text += "".join(f"{line}{tail}\n" for line in lines)
    return mark + (text if last_newline else text.removesuffix("\n")).replace("\n", newline)


@settings(max_examples=150)
@given(st.lists(records(), max_size=8), STYLES, st.integers(1, 300), st.sampled_from(["", "any text"]))
def test_fastq_in_any_style_and_chunk_size(cpu, folder, expected, style, chunk, plus):
    blocks = [[f"@{name}{name and ' about it'}", (seq,), f"+{plus}", (qual,)] for name, seq, qual in expected]
    with chunk_size(chunk):
        assert read(cpu, saved(folder, "reads", styled(blocks, **style))) == expected


@settings(max_examples=150)
@given(st.lists(records(), max_size=8), STYLES, st.integers(1, 300), st.sampled_from(["", "-", ". ", "\t"]))
def test_fasta_in_any_style_and_chunk_size(cpu, folder, written, style, chunk, filler):
    blocks = [[f">{name}{name and ' >about it'}", (filler.join(seq),)] for name, seq, _ in written]
    with chunk_size(chunk):
        got = read(cpu, saved(folder, "reads", styled(blocks, **style)), gaps=Gaps.DROP)
    assert got == [(name, seq, None) for name, seq, _ in written]


@settings(max_examples=60)
@given(st.lists(st.text("ACGTn", max_size=30), max_size=12), STYLES, st.integers(1, 100))
def test_bare_sequences_are_named_by_line(cpu, folder, lines, style, chunk):
    with chunk_size(chunk):
        got = read(cpu, saved(folder, "reads", styled([lines], **style | {"gap": ""})))
    assert got == [(str(number), line, None) for number, line in enumerate(lines, 1) if line]


@pytest.mark.parametrize("chunk", [7, 40, 1000])
def test_fastq_cut_at_every_position(cpu, tmp_path, chunk):
    text = "@a one\nACGT\nAC\n+\n@III\n+I\n@b\nGGN\n+b\n@+I\n@c\nT\n+\n#\n"
    for size in range(len(text) + 1):
        file = saved(tmp_path, "cut.fq", text[:size])
        with chunk_size(chunk):
            if text[:size].rstrip("\n").endswith(("\n+I", "@+I", "#")) or not size:
                whole = SeqIO.QualityIO.FastqGeneralIterator(io.StringIO(text[:size]))
                assert read(cpu, file) == [(title.split()[0], seq, qual) for title, seq, qual in whole]
            else:
                with pytest.raises(InputError, match="ends inside a record") as caught:
                    read(cpu, file)
                assert caught.value.line == len(text[:size].splitlines())


@pytest.mark.parametrize("chunk", [3, 1000])
def test_fasta_cut_at_every_position(cpu, tmp_path, chunk):
    text = ">a one\nACGT\nAC\n>b\n>c\nGGN\n"
    for size in range(len(text) + 1):
        with chunk_size(chunk):
            got = read(cpu, saved(tmp_path, "cut.fa", text[:size]))
        assert got == [(r.id, str(r.seq), None) for r in SeqIO.parse(io.StringIO(text[:size]), "fasta")]


GOOD = "@a\nACGT\n+\nIIII\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (GOOD + "@b\nACGT\n+\nIIIII\n", 8, "not as long"),
        (GOOD + "@b\nACGT\n+\nIII\n" + GOOD, 8, "not as long"),
        (GOOD + "@b\nACGTACGT\n+\nIII\n@c d\nA\n+\nI\n", 8, "not as long"),
        (GOOD + "@b\nACGT\n+\nII\x7fI\n", 8, "outside '!' to '~'"),
        (GOOD + "@b\nACGT\n+\nII I\n", 8, "blank"),
        (GOOD + "@b\nAC GT\n+\nIIII\n", 6, "blank interrupts"),
        (GOOD + "@b\nAC-T\n+\nIIII\n", 6, "'-' is not a sequence letter"),
        (GOOD + "@b\nACGT\n" + GOOD, 7, "a line is missing"),
        (GOOD + "\n>b\nACGT\n", 6, "should start here with '@'"),
        (GOOD + "@b\0\0\0\n", 5, "zero byte"),
        (">a\nACGT\n\n>p\nMKVLE\n", 5, "'L' is not a nucleotide letter"),
        (">a\nACGT>b\nACGT\n", 2, "two are joined"),
        (">a\nACGT\n# >b\nGG\n", 4, "header above is commented out"),
        (">a\nAC1GT\n", 2, "'1' is not a sequence letter"),
        (">a\nACGT\ncat 2\nACGT\n", 3, "'2' is not a sequence letter"),
        (">a\n16S\n", 2, "no sequence's position"),
        (">a\n40  40  38\n", 2, "no sequence's position"),
        (">a\n40\n", 2, "no sequence's position"),
        (">a\nAC  10 GT\n", 2, "no sequence's position"),
        (">a\nACGT\nA-CGT\n", 3, "gaps=drop"),
        ("ACGT\nA.CGT\n", 2, "gaps=unknown"),
        ("ACGT\nCAT ACGT\n", 2, "blank interrupts"),
        ("name,sequence\n", 1, "neither '>' nor '@'"),
    ],
)
def test_faults_name_their_cause_and_line(cpu, tmp_path, text, line, cause, newline):
    file = saved(tmp_path, "bad", text.replace("\n", newline))
    for chunk in (1, 5, 16, 17, 1000):
        with chunk_size(chunk), pytest.raises(InputError, match=f"^bad, line {line}: .*{re.escape(cause)}"):
            read(cpu, file)


def test_every_byte_is_a_letter_or_refused(cpu, tmp_path):
    def accepted(alphabet):
        letters = ""
        for byte in set(range(256)) - set(b"\r\n \t\xc2\xa0"):
            try:
                list(Reader(saved(tmp_path, "x", b">x\nA%cA\n" % byte), alphabet, Limits(), cpu))
                letters += chr(byte)
            except InputError:
                pass
        return letters

    assert accepted(Alphabet.NUCLEOTIDE) == "ABCDGHKMNRSTUVWXYabcdghkmnrstuvwxy"
    assert accepted(Alphabet.PROTEIN) == "*ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"CRAM\x03\0", "CRAM"),
        (b"@HD\tVN:1.6\n", "SAM"),
        (b"PK\x03\x04", "Word"),
        (">a\nACGT\n".encode("utf-16"), "UTF-16"),
        (b"\n" * 70_000, "blank"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(cpu, tmp_path, content, cause):
    with pytest.raises(InputError, match=f"reads.fq: not FASTA or FASTQ: .*{cause}"):
        read(cpu, saved(tmp_path, "reads.fq", content))


@pytest.mark.parametrize("chunk", [16, 1000])
@pytest.mark.parametrize(
    ("limit", "edge"), [("max_header_bytes", 50), ("max_record_bases", 100), ("max_inflated_bytes", 159)]
)
def test_limits(cpu, tmp_path, limit, edge, chunk):
    file = saved(tmp_path, "x", f">{'h' * 50}\n{'A' * 100}\n>b\nAC\n")
    with chunk_size(chunk):
        assert len(read(cpu, file, Limits(**{limit: edge}))) == 2
        with pytest.raises(InputError, match=f"SEQWARP_{limit.upper()}"):
            read(cpu, file, Limits(**{limit: edge - 1}))


def test_names(cpu, tmp_path):
    file = saved(tmp_path, "x", b"> spaced out\nA\n>tab\there\nA\n>latin\xe9\nA\n>\nA\n>nr\x01other\nA\n")
    assert [name for name, *_ in read(cpu, file)] == ["spaced", "tab", "latin\\xe9", "", "nr"]


@pytest.mark.parametrize(
    ("qualities", "offset", "refused"),
    [
        (["IIII", "#5AI"], None, False),
        (["hhhh", "BBBB"], None, True),
        (["hhhh", "hhh:"], None, False),
        (["~~~~", "]]]]"], None, False),
        (["ZZZZ", "IIII"], None, False),
        (["hhhh", "BBBB"], 33, False),
        (["hhhh", ";BBB"], 64, False),
        (["hhhh", "hhh#"], 64, True),
    ],
)
def test_phred_offset_is_judged_on_the_whole_file(cpu, tmp_path, qualities, offset, refused):
    file = saved(tmp_path, "x", fastq(["ACGT"] * 20, [qualities[0]] * 19 + [qualities[1]]))
    reader = Reader(file, Alphabet.NUCLEOTIDE, Limits(), cpu, OffsetCheck(offset))
    with chunk_size(64):
        if refused:
            with pytest.raises(InputError, match="quality_offset"):
                list(reader)
        else:
            assert sum(map(len, reader)) == 20


def test_batches_stay_small_where_no_cut_can_be_guessed(cpu, tmp_path):
    file = saved(tmp_path, "x", " >a\nACGTACGT\n" * 1000)
    with chunk_size(100):
        batches = list(Reader(file, Alphabet.NUCLEOTIDE, Limits(), cpu))
    assert max(map(len, batches)) < 10
    assert [batch.first_record for batch in batches] == np.cumsum([0, *map(len, batches[:-1])]).tolist()


def test_bare_lines_that_look_wrapped(tmp_path, cpu):
    def warnings(*widths):
        lines = "\n".join(dna(random.Random(0), width) for width in widths)
        return inspect(saved(tmp_path, "x", lines), Limits(), cpu).warnings

    assert not warnings(150, 150, 150) + warnings(20, 20, 18)
    assert len(warnings(70, 70)) == len(warnings(150, 120)) == 1
    for widths in (60, 23), (61, 61, 9):
        with pytest.raises(InputError, match="one wrapped sequence"):
            warnings(*widths)


GENBANK_LINES = "        1 acgtacgtac ggggcccctt\n       21 ttn\n"
EMBL_LINES = "     acgtacgtac ggggcccctt        20\n     ttn                          23\n"


@pytest.mark.parametrize("chunk", [1, 7, 1000])
@pytest.mark.parametrize("header", [">1\n", ""])
@pytest.mark.parametrize("lines", [GENBANK_LINES, EMBL_LINES, GENBANK_LINES.strip(), EMBL_LINES + "//\n"])
def test_pasted_positions_are_skipped(cpu, tmp_path, lines, header, chunk):
    with chunk_size(chunk):
        got = read(cpu, saved(tmp_path, "x", f"{header}{lines}\n>b\nAC"))
    assert got == [("1", "acgtacgtacggggccccttttn", None), ("b", "AC", None)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_paste_from_a_web_page(cpu, tmp_path, encoding):
    text = f">a\nORIGIN  \n{GENBANK_LINES}//\n".replace(" ", "\N{NO-BREAK SPACE}")
    assert read(cpu, saved(tmp_path, "x", text.encode(encoding))) == [("a", "acgtacgtacggggccccttttn", None)]


@pytest.mark.parametrize("chunk", [1, 1000])
def test_comments_are_no_letters(cpu, tmp_path, chunk):
    with chunk_size(chunk):
        got = read(cpu, saved(tmp_path, "x", "#cat\n>a\n;tag\nAC\n # a\nGT\n#>old\n#GG\n>b\nT\n;"))
    assert got == [("a", "ACGT", None), ("b", "T", None)]


def test_dots_in_fastq_are_unknown_bases(cpu, tmp_path):
    assert read(cpu, saved(tmp_path, "x", "@a\n.AC.\n+\n#II#\n")) == [("a", "NACN", "#II#")]


@pytest.mark.parametrize(
    ("gaps", "alphabet", "letters"),
    [
        (Gaps.DROP, Alphabet.NUCLEOTIDE, b"ACG"),
        (Gaps.UNKNOWN, Alphabet.NUCLEOTIDE, b"NACNNG"),
        (Gaps.UNKNOWN, Alphabet.PROTEIN, b"XACXXG"),
    ],
)
def test_gaps(cpu, tmp_path, gaps, alphabet, letters):
    file = saved(tmp_path, "x", ">a\n-AC-\n.G\n")
    [batch] = Reader(file, alphabet, Limits(), cpu, gaps=gaps)
    assert batch.residues[:-1].tobytes() == letters
    [warning] = inspect(file, Limits(), cpu).warnings
    assert "3 of '-' and '.'" in warning


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD * 2, ("fastq", "nucleotide", 2, 8)),
        (">p\nMKV-LE*\n", ("fasta", "protein", 1, 6)),
        ("acgu\n", ("bare", "nucleotide", 1, 4)),
        (">empty\n", ("fasta", None, 1, 0)),
    ],
)
def test_inspect(tmp_path, cpu, text, expected):
    found = inspect(saved(tmp_path, "x", text), Limits(), cpu)
    assert (found.format, found.alphabet, found.records, found.bases) == expected
