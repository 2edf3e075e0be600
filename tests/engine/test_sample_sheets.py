"""A sheet's samples and columns, however it was saved."""

import csv
import io

import openpyxl
import pytest

from tests.support.samples import PLAIN, V1, V2
from workers.engine.contract.errors import InputError
from workers.engine.input.samples.sheet import read_sheet


def described(content):
    sheet = read_sheet(content, "sheet.csv")
    return {sample.id: sample.columns for sample in sheet.samples}, sheet.paired


def test_a_samples_rows_are_merged():
    first = {"Sample_ID": "007", "Sample_Name": "liver", "index": "ACGTACGT", "Sample_Project": "Zoë"}
    second = {"Sample_ID": "008", "index": "TTGGCCAA", "Sample_Project": "Zoë"}
    assert described(V1.encode()) == ({"007": first | {"Description": "left, frozen"}, "008": second}, True)
    a = {"Sample_ID": "a", "Lane": "1,2", "Index": "AAAA,CCCC", "ProjectName": "soil"}
    assert described(V2.encode()) == ({"a": a, "b": {"Sample_ID": "b", "Lane": "2", "Index": "GGGG"}}, True)


def resaved(text, delimiter=",", width=0, ending="\n", quoting=0, encoding="utf-8", above=""):
    out = io.StringIO(newline="")
    rows = [row + [""] * (width - len(row)) for row in csv.reader(text.splitlines())]
    csv.writer(out, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(rows)
    return (above + out.getvalue()).encode(encoding)


@pytest.mark.parametrize("text", [V1, V2, PLAIN, "Sample_ID\na\nb\n"], ids=["v1", "v2", "plain", "ids"])
@pytest.mark.parametrize(
    "style",
    [
        {"delimiter": ";", "width": 9, "ending": "\r\n", "encoding": "utf-8-sig"},
        {"delimiter": "\t", "width": 9},
        {"ending": "\r", "quoting": 1},
        {"encoding": "cp1252"},
        {"delimiter": "\t", "ending": "\r\n", "encoding": "utf-16"},
        {"above": '# 5" plates, "sample,fastq_1\n#sample,dose\n'},
        {"delimiter": ";", "above": "sep=;\n"},
        {"above": "Run 12, as planned\n\n"},
    ],
)
def test_a_sheet_reads_alike_however_it_is_saved(text, style):
    assert described(resaved(text, **style)) == described(text.encode())


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"", None, "no table"),
        (b"[Data]\nTube,index\na,ACGT\n", None, "Sample_ID"),
        (b"[Data]\nSample_ID,index\n,,\n", 2, "no samples"),
        (b"sample,note\na,1\n,2\n", 3, "no sample id"),
        (b"sample,note\na,1,5\n", 2, "no title"),
        (b"sample,note,Note\na,1,5\n", 1, "two columns"),
        (b"[Data]\nSample_ID\na\n[BCLConvert_Data]\nSample_ID\na\nb\n", 7, "'b' is in"),
        (b"[Data]\nsample\na\n" + b"".join(b"[%d_Data]\nsample,%d\n" % (n, n) for n in range(128)), 2, "128"),
        (b'sample,note\na,"open\nb,2\n', 2, "quotation mark"),
        (b"sample,tumour,normal\na,t.fq,n.fq\n", None, "which of the columns normal, tumour"),
        (b"sample,patient,R1\na,1,a.fq\na,2,b.fq\na,,c.fq", 4, "an id of its own"),
        (b"sample,rep,R1\na,1,a.fq\na,2,b.fq\na_1,1,c.fq", 2, "an id of its own"),
        (b"sample\n" + b"".join(b"%d\n" % n for n in range(10_001)), 10_002, "10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sheet_is_explained(content, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_sheet(content, "sheet.csv")
    assert (refusal.value.file, refusal.value.line) == ("sheet.csv", line)


def test_what_is_around_a_table_adds_no_sample():
    assert described(f"```csv\n{V1.replace('[Reads]', '[Reads],checked')}```\n".encode()) == described(V1.encode())


def as_workbook(*texts):
    book = openpyxl.Workbook()
    for text in texts:
        sheet = book.create_sheet()
        for row in csv.reader(text.splitlines()):
            sheet.append([float(cell) if cell in ("1", "2", "76", "101", "1.5") else cell for cell in row])
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize("text", [V1, V2, PLAIN], ids=["v1", "v2", "plain"])
def test_a_workbook_reads_like_text(text):
    assert described(as_workbook("Fill in the next tab", text)) == described(text.encode())
    with pytest.raises(InputError, match="several worksheets list samples"):
        described(as_workbook(text, text))
