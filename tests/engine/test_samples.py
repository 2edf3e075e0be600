import csv
import io
import os
from pathlib import PurePosixPath

import pytest

from workers.engine.errors import InputError
from workers.engine.samples.folders import files_under
from workers.engine.samples.reads import assign_files, assign_in_folder
from workers.engine.samples.sheet import read_sheet

V1 = """\
[Header]
IEMFileVersion,4
Description,"Wards 3, 4; repeat"

[Reads]
76
76

[Data]
Sample_ID,Sample_Name,index,Sample_Project,Description
007,liver,ACGTACGT,Zoë,"left, frozen"
008,,TTGGCCAA,Zoë,
"""
V2 = """\
[Header]
FileFormatVersion,2

[Reads]
Read1Cycles,101
Read2Cycles,101

[BCLConvert_Data]
Lane,Sample_ID,Index
1,a,AAAA
2,a,AAAA
2,a,CCCC
2,b,GGGG

[Cloud_Data]
Sample_ID,ProjectName
a,soil
stranger,sea
"""
PLAIN = """\
sample,fastq_1,fastq_2,dose
x,x1_1.fq.gz,x1_2.fq.gz,1.5
y,y.fq,,
x,more/x2_1.fq.gz,more/x2_2.fq.gz,1.5
"""


def described(content):
    sheet = read_sheet(content, "sheet.csv")
    return {sample.id: sample.columns for sample in sheet.samples}, sheet.paired


def assign(text, names):
    assignment = assign_files(read_sheet(text.encode(), "sheet.csv"), [*map(PurePosixPath, names)])
    assignment.files = {sample: [*map(str, paths)] for sample, paths in assignment.files.items()}
    return assignment


def illumina(name, lanes=(1,), reads=("R1", "R2")):
    return [f"{name}{f'_L00{lane}' if lane else ''}_{read}_001.fastq.gz" for lane in lanes for read in reads]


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
        (b"[Data]\nName,index\na,ACGT\n", None, "Sample_ID"),
        (b"[Data]\nSample_ID,index\n,,\n", 2, "no samples"),
        (b"sample,note\na,1\n,2\n", 3, "no sample id"),
        (b"sample,note\na,1,5\n", 2, "no title"),
        (b"sample,note,Note\na,1,5\n", 1, "two columns"),
        (b"[Data]\nSample_ID\na\n[BCLConvert_Data]\nSample_ID\na\nb\n", 7, "'b' is in"),
        (b"[Data]\nsample\na\n" + b"".join(b"[%d_Data]\nsample,%d\n" % (n, n) for n in range(128)), 2, "128"),
        (b'sample,note\na,"open\nb,2\n', 2, "quotation mark"),
        ("sample,note\na,1\nb,5 µl\n".encode("cp1252"), 3, "CSV UTF-8"),
        (b"sample\n" + b"".join(b"%d\n" % n for n in range(10_001)), 10_002, "10,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sheet_is_explained(content, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_sheet(content, "sheet.csv")
    assert (refusal.value.file, refusal.value.line) == ("sheet.csv", line)


def test_lanes_and_mates_go_together_without_index_reads_or_undetermined():
    wanted = {"007": illumina("Zoë/007/liver_S1", (1, 2)), "008": illumina("Zoë/008_S2", (1, 2))}
    others = [*illumina("Undetermined_S0"), *illumina("Zoë/008_S2", reads=("I1", "I2")), *illumina("._008_S2")]
    assignment = assign(V1, [*others, "Zoë/008_S2_L001_R1_001.fastq.gz.md5", *wanted["008"][::-1], *wanted["007"]])
    assert (assignment.files, assignment.problems, assignment.warnings) == (wanted, [], [])


def test_a_name_is_not_taken_for_one_that_it_begins():
    names = ["s1", "s10", "s1_S2", "s-1", "s_1"]
    wanted = {name: illumina(f"{name}_S{n}", [0]) for n, name in enumerate(names, 1)}
    assert assign("\n".join(["Sample_ID", *names]), [f for files in wanted.values() for f in files]).files == wanted
    assert assign("Sample_ID\nday 1_a.b", illumina("day-1-a-b_S1")).files == {"day 1_a.b": illumina("day-1-a-b_S1")}


def test_samples_that_share_a_name_are_told_apart_or_refused():
    header, rows = "Sample_ID,Sample_Name\n", ["a,gut\n", "b,skin\n", "c,gut\n"]
    wanted = {"a": illumina("gut_S1"), "b": illumina("skin_S2"), "c": illumina("gut_S3")}
    files = [name for names in wanted.values() for name in names]
    by_number = assign(header + "".join(rows), files)
    assert by_number.files == wanted
    assert by_number.warnings[0].endswith("run's order: a, c")
    for edited in (rows[2:], [rows[1], rows[2], rows[0]]):
        assert "not clear" in assign(header + "".join(edited), files).problems[0]
    in_folders = {id_: [f"{id_}/{name}" for name in names] for id_, names in wanted.items()}
    assert assign(header + rows[2], in_folders["a"] + in_folders["c"]).files == {"c": in_folders["c"]}


@pytest.mark.parametrize("cell", ["1-2", "2-1", "1+2", "2 1"])
def test_a_sample_is_limited_to_its_lanes_however_they_are_written(cell):
    assignment = assign(f"[Data]\nLane,Sample_ID\n{cell},a\n", illumina("a_S1", (1, 2, 3)))
    assert assignment.files == {"a": illumina("a_S1", (1, 2))}


def test_every_missing_or_ambiguous_file_is_named():
    sheet = "[Reads]\n50\n50\n[Data]\nLane,Sample_ID\n1,ok\n1,gone\n1,half\n1-2,lane\n1,twice\n1,mixed\nx,typo\n"
    files = [*illumina("ok_S1"), *illumina("half_S3", reads=["R1"]), *illumina("lane_S4"), *illumina("typo_S7")]
    files += [*illumina("twice_S5"), *illumina("old/twice_S5", reads=["R2"]), *illumina("mixed_S6", (0, 1))]
    expected = [
        "'gone' (line 7): its files are missing",
        "'half' (line 8): its R2 file in lane 1 is missing",
        "'lane' (line 9): its R1 file in lane 2 is missing",
        "'lane' (line 9): its R2 file in lane 2 is missing",
        "'twice' (line 10): its R2 file in lane 1 could be any of old/twice_S5_L001_R2_001.fastq.gz, twice_S5",
        "'mixed' (line 11): it has files both by lane and merged",
        "'typo' (line 12): 'x' is not a lane",
    ]
    for problem, start in zip(assign(sheet, files).problems, expected, strict=True):
        assert problem.startswith(f"sample {start}")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([*illumina("gut_S1"), "gut_S1_L001_R1_002.fastq.gz"], "part 002 of its R2 file in lane 1 is missing"),
        ([*illumina("gut_S1"), *illumina("skin_S1", [2])], "files of several names"),
        (["a_S1_L001_R1_001.fastq.ora"], "orad"),
    ],
)
def test_a_sample_is_not_run_on_part_of_its_reads_or_on_anothers(files, cause):
    [problem] = assign("Sample_ID,Sample_Name\na,gut\na,skin", files).problems
    assert cause in problem


def test_no_reads_are_left_out_in_silence():
    wanted, copy = ["a_S1_L001_R1_001.fastq.gz", "a_S1_L002_R1_001.FASTQ.GZ"], "a_S1_L003_R1_001 (1).fastq.gz"
    for sheet in ("Sample_ID\na", f"sample,fastq_1\na,{wanted[0]}\na,{wanted[1]}"):
        assignment = assign(sheet, [*wanted, copy, "RunInfo.xml"])
        assert assignment.files == {"a": wanted}
        assert [warning.partition(": ")[2] for warning in assignment.warnings] == [copy]


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path, monkeypatch):
    for folder in ("C1.1", "L001/C1.1", ".snapshot", "locked"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "a.fq").touch()
    assert sorted(map(str, files_under(tmp_path))) == ["C1.1/a.fq", "locked/a.fq"]

    def scandir(path, allowed=os.scandir):  # as root can read anything
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return allowed(path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(InputError, match="locked': Permission denied"):
        list(files_under(tmp_path))


def test_what_looks_odd_is_a_warning():
    files = [
        *illumina("liver_S1", (1, 2), ["R1"]),
        *illumina("008_S2", [1], ["R1"]),
        *illumina("extra_S3", [1], ["R1"]),
    ]
    unused, unpaired, short = assign(V1, files).warnings
    assert unused.endswith("extra_S3_L001_R1_001.fastq.gz")
    assert "no R2" in unpaired
    assert short.endswith(": 008")


def test_a_plain_sheet_names_its_files():
    files = ["deep/x1_1.fq.gz", "deep/x1_2.fq.gz", "x2_1.fq.gz", "more/x2_2.fq.gz", "less/x2_2.fq.gz", "y.fq", "o/y.fq"]
    assignment = assign(PLAIN, files)
    assert (sorted(assignment.files["x"]), assignment.files["y"]) == (sorted(files[:4]), ["y.fq"])
    assert assign(
        "sample,fastq_1\na,a.fq\nb,b.fq\nc,\nd,C:\\run\\d.fq\ne,d.fq", ["1/a.fq", "2/a.fq", "d.fq"]
    ).problems == [
        "sample 'a' (line 2): a.fq could be any of 1/a.fq, 2/a.fq",
        "sample 'b' (line 3): b.fq is missing",
        "sample 'c' (line 4): the sheet names no file for it",
        "sample 'e' (line 6): d.fq is also taken by 'd'",
    ]


def test_a_file_in_another_folder_does_not_stand_in_for_a_missing_one():
    sheet = read_sheet(b"sample,fastq_1\na,run-7/a.fq\nb,run-8/b.fq", "sheet.csv")
    listing = [PurePosixPath("a.fq"), PurePosixPath("b.fq")]
    assignment = assign_in_folder(sheet, PurePosixPath("/runs/run-7"), listing.__contains__, lambda: listing)
    assert assignment.files == {"a": listing[:1]}
    assert assignment.problems == ["sample 'b' (line 3): run-8/b.fq is missing"]


def test_a_file_that_is_named_and_also_listed_is_not_ambiguous():
    sheet = read_sheet(b"sample,fastq_1\na,/run/a.fq\nb,b.fq", "sheet.csv")
    listing = [PurePosixPath("a.fq"), PurePosixPath("deep/b.fq")]
    assignment = assign_in_folder(sheet, PurePosixPath("/run"), PurePosixPath.is_absolute, lambda: listing)
    assert (assignment.problems, assignment.warnings) == ([], [])


def test_spellings_that_look_alike_are_one_or_are_pointed_out():
    assignment = assign("sample,fastq_1\n\u00e9,\u00e9.fq\ne\u0301,2.fq\n\u00c9,3.fq", ["e\u0301.fq", "2.fq", "3.fq"])
    assert assignment.files == {"é": ["e\u0301.fq", "2.fq"], "É": ["3.fq"]}
    assert "differ only in case" in assignment.warnings[0]
