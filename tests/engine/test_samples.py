import csv
import io
import os
import random
from pathlib import PurePosixPath

import openpyxl
import pytest

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.folders import files_under
from workers.engine.input.samples.reads import assign_files, assign_in_folder
from workers.engine.input.samples.sheet import read_sheet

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
    for edited in (rows, rows[::-1], rows[2:], [rows[1], rows[2], rows[0]]):
        assert "not clear" in assign(header + "".join(edited), files).problems[0]
    in_folders = {id_: [f"{id_}/{name}" for name in names] for id_, names in wanted.items()}
    assert assign(header + rows[2], in_folders["a"] + in_folders["c"]).files == {"c": in_folders["c"]}


@pytest.mark.parametrize("cell", ["1-2", "2-1", "1+2", "2 1", "L001;L002", "1.0 2E+00"])
def test_a_sample_is_limited_to_its_lanes_however_they_are_written(cell):
    assignment = assign(f"[Data]\nLane,Sample_ID\n{cell},a\n", illumina("a_S1", (1, 2, 3)))
    assert assignment.files == {"a": illumina("a_S1", (1, 2))}


def test_a_lane_cell_that_is_empty_or_broken_loses_no_reads():
    files = illumina("a_S1", (1, 2))
    assert assign("[Data]\nLane,Sample_ID\n,a\n2,a", files).files == {"a": files}
    assert "'#N/A' is not a lane" in assign("[Data]\nLane,Sample_ID\n#N/A,a\n2,a", files).problems[0]


def test_what_is_around_a_table_adds_no_sample():
    assert described(f"```csv\n{V1.replace('[Reads]', '[Reads],checked')}```\n".encode()) == described(V1.encode())


def test_every_missing_or_ambiguous_file_is_named():
    sheet = "[Reads]\n50\n50\n[Data]\nLane,Sample_ID\n1,ok\n1,Gone\n1,half\n1-2,lane\n1,twice\n1,mixed\nx,typo\n"
    files = [*illumina("ok_S1"), *illumina("half_S3", reads=["R1"]), *illumina("lane_S4"), *illumina("typo_S7")]
    files += [*illumina("twice_S5"), *illumina("old/twice_S5", reads=["R2"]), *illumina("mixed_S6", (0, 1))]
    files += illumina("gone_S2")
    expected = [
        "'Gone' (line 7): its files are missing: no file is named like Gone_S2_L001_R1_001.fastq.gz; the nearest: gone",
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
        "sample 'b' (line 3): b.fq is missing; the nearest: d.fq, 1/a.fq, 2/a.fq",
        "sample 'c' (line 4): the sheet names no file for it",
        "sample 'e' (line 6): d.fq is also taken by 'd'",
    ]


def test_a_file_in_another_folder_does_not_stand_in_for_a_missing_one():
    sheet = read_sheet(b"sample,fastq_1\na,run-7/a.fq\nb,run-8/b.fq", "sheet.csv")
    listing = [PurePosixPath("a.fq"), PurePosixPath("b.fq")]
    assignment = assign_in_folder(sheet, PurePosixPath("/runs/run-7"), listing.__contains__, lambda _: listing)
    assert assignment.files == {"a": listing[:1]}
    assert assignment.problems == ["sample 'b' (line 3): run-8/b.fq is missing; the nearest: b.fq, a.fq"]


def test_a_file_that_is_named_and_also_listed_is_not_ambiguous():
    sheet = read_sheet(b"sample,fastq_1\na,/run/a.fq\nb,b.fq", "sheet.csv")
    listing = [PurePosixPath("a.fq"), PurePosixPath("deep/b.fq")]
    assignment = assign_in_folder(sheet, PurePosixPath("/run"), PurePosixPath.is_absolute, lambda _: listing)
    assert (assignment.problems, assignment.warnings) == ([], [])


def test_spellings_that_look_alike_are_one_or_are_pointed_out():
    assignment = assign("sample,fastq_1\n\u00e9,\u00e9.fq\ne\u0301,2.fq\n\u00c9,3.fq", ["e\u0301.fq", "2.fq", "3.fq"])
    assert assignment.files == {"é": ["e\u0301.fq", "2.fq"], "É": ["3.fq"]}
    assert "differ only in case" in assignment.warnings[0]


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


@pytest.mark.parametrize(
    "header",
    [
        "sample,R1,R2",
        "sampleID,forwardReads,reverseReads",
        "Sample Name,Read 1,Read 2",
        "id,fq1,fq2",
        "name,left,right",
        "#SampleID,forward-absolute-filepath,reverse-absolute-filepath",
        "Sample_ID,file1,file2",
        "sample,trimmed R1,trimmed R2",
        "sample,fastq,fastq_2",
        "[Data]\nSample_ID,Read1File,Read2File",
    ],
)
def test_a_sheet_that_corrects_a_swap_is_obeyed_whatever_its_titles(header):
    a, b = illumina("a_S1"), illumina("b_S2")
    assignment = assign(f"{header}\na,{','.join(b)}\nb,{','.join(a)}", a + b)
    assert (assignment.files, assignment.problems) == ({"a": b, "b": a}, [])


def test_only_columns_of_reads_are_read():
    primers = assign("Sample_ID,forward,R2,reference\na,515F,151,ref.fa", [*illumina("a_S1"), "ref.fa"])
    assert (primers.files, primers.problems) == ({"a": illumina("a_S1")}, [])
    assert "b_R1 is missing" in assign("Sample_ID,R1\na,b_R1", illumina("a_S1")).problems[0]
    hybrid = assign("ID,R2,R1,LongFastQ\na,2.fq,1.fq,long.fq\nb,NA,3.fq,NA", ["1.fq", "2.fq", "3.fq", "long.fq"])
    assert hybrid.files == {"a": ["1.fq", "2.fq"], "b": ["3.fq"]}
    assert "the files in LongFastQ are not read" in hybrid.warnings[-1]


@pytest.mark.parametrize("title", ["patient", "Subject ID", "replicate", "bio_rep"])
def test_patients_and_replicates_are_not_pooled(title):
    sheet = f"{title},sample,lane,fastq_1\n1,normal,1,a.fq\n1,normal,2,b.fq\n2,normal,1,c.fq\n2,tumour,1,d.fq"
    assignment = assign(sheet, ["a.fq", "b.fq", "c.fq", "d.fq"])
    assert assignment.files == {"normal_1": ["a.fq", "b.fq"], "normal_2": ["c.fq"], "tumour": ["d.fq"]}
    assert assignment.problems == []


def test_rows_are_pooled_only_if_they_differ_in_how_they_were_sequenced():
    def pooled(title):
        return assign(f"sample,{title},fastq_1\na,x,1.fq\na,y,2.fq", ["1.fq", "2.fq"])

    for title in ("tissue", "Condition", "kunde", "Sample_Project"):
        assert f"its rows differ in {title} (x, y)" in pooled(title).problems[0]
    for title in ("run_accession", "Flowcell", "library_id", "technical_replicate", "Notes"):
        assert pooled(title).problems == []
    assert "differ in Notes" in pooled("Notes").warnings[0]
    lanes = assign("[Data]\nLane,Sample_ID,Patient\n1,normal,P1\n2,normal,P2", illumina("normal_S1", (1, 2)))
    assert "differ in Patient" in lanes.problems[0]


@pytest.mark.parametrize("others", ["", "c7,control,LabB\n"], ids=["cut", "whole"])
@pytest.mark.parametrize("folders", ["LabA/a/", "Project_LabA/", "laba/"])
def test_a_sample_is_not_given_another_projects_file(others, folders):
    sheet = f"[Data]\nSample_ID,Sample_Name,Sample_Project\na,a,LabA\ncontrol,,LabA\n{others}"
    assignment = assign(sheet, [*illumina(f"{folders}a_S1"), *illumina("LabB/control_S7")])
    assert (assignment.files["control"], assignment.problems) == ([], [])
    assert "no file in LabA is named like control_S2" in assignment.notes["control"][0]


def test_a_lone_file_in_a_strangers_folder_is_not_taken():
    sheet = "[Data]\nSample_ID,Sample_Project\ncontrol,LabA"
    assert "could be another's" in assign(sheet, illumina("LabB/control_S7")).problems[0]
    assert assign(sheet, illumina("Fastq/control_S7")).problems == []


@pytest.mark.parametrize(
    "folders",
    [
        ("Analysis/1/Data/fastq", "Analysis/2/Data/fastq"),
        ("Alignment_1/20260301_1015", "Alignment_2/20260302_0900"),
        ("old", "new"),
    ],
)
def test_two_analyses_are_not_mixed(folders):
    old, new = folders
    for sheet, files in [
        ("1", illumina(f"{old}/1_S1", [1]) + illumina(f"{new}/1_S1", [2])),
        ("1", illumina(f"{old}/1_S1", reads=["R1"]) + illumina(f"{new}/1_S1", reads=["R2"])),
        ("1", illumina(f"{old}/1_S1") + illumina(f"{new}/1_S2")),
        ("1\n2", illumina(f"{old}/1_S1") + illumina(f"{new}/2_S2")),
    ]:
        [problem] = assign(f"Sample_ID\n{sheet}", files).problems
        assert old in problem and new in problem and "give one analysis's folder" in problem


def test_folders_that_the_sheet_calls_projects_are_one_analysis():
    files = illumina("soil/a_S1") + illumina("sea/b_S2")
    assert "column Sample_Project" in assign("Sample_ID\na\nb", files).problems[0]
    assert assign("Sample_ID,Sample_Project\na,soil\nb,sea", files).problems == []


def test_lanes_may_have_folders_of_their_own():
    for files in (
        illumina("Lane1/a_S1", [1]) + illumina("Lane2/a_S1", [2]),
        illumina("a_L001-ds.0f3a/a_S1", [1]) + illumina("a_L002-ds.77b1/a_S1", [2]),
    ):
        assignment = assign("Sample_ID\na", files)
        assert (assignment.files, assignment.problems, assignment.warnings) == ({"a": files}, [], [])


@pytest.mark.parametrize("names", [("3", "7", "12"), ("1", "2", "3")], ids=["by name", "by id"])
def test_one_samples_id_may_be_anothers_name(names):
    sheet = "[Data]\nSample_ID,Sample_Name\n1,3\n2,7\n3,12"
    wanted = {str(n): illumina(f"{name}_S{n}") for n, name in enumerate(names, 1)}
    assignment = assign(sheet, [file for files in wanted.values() for file in files])
    assert (assignment.files, assignment.problems) == (wanted, [])


def test_an_id_does_not_take_the_files_of_a_namesake_that_was_cut_from_the_sheet():
    assignment = assign("Sample_ID,Sample_Name\n1,6\n2,7\n3,12", illumina("6_S1") + illumina("7_S2") + illumina("3_S4"))
    assert assignment.problems[0].startswith("sample '3' (line 4): its files are missing")


def test_a_sample_without_a_file_keeps_its_place_unless_one_could_be_its_own():
    sheet, others = "[Data]\nSample_ID\ns1\n007\ns3", illumina("s1_S1") + illumina("s3_S3")
    assignment = assign(sheet, others + illumina("Undetermined_S0"))
    assert (assignment.files["007"], assignment.problems) == ([], [])
    assert assignment.warnings == ["these samples have no file, so they have no reads and are not negative: 007"]
    for stray in ("7_S9_L001_R1_001.fastq.gz", "renamed_S2_L001_R1_001.fastq.gz", "007_1.fq.gz"):
        assert assign(sheet, [*others, stray]).problems[0].endswith(f"the nearest: {stray}")
    assert len(assign(sheet, []).problems) == 3


def test_bcl2fastq_writes_no_file_for_a_lane_without_reads():
    rows, files = "\nLane,Sample_ID\n1-2,a\n1-2,water", illumina("a_S1", (1, 2)) + illumina("water_S2")
    assignment = assign(f"[Data]{rows}", files)
    assert (assignment.files["water"], assignment.problems) == (illumina("water_S2"), [])
    assert "no file in lane 2" in assignment.warnings[0]
    assert "in lane 2 is missing" in assign(f"[BCLConvert_Data]{rows}", files).problems[0]


def test_commented_rows_are_left_out_aloud():
    assignment = assign('Sample_ID,note\ns1,x\n#s2,"spilt\n"# s3, too",\ns4,', illumina("s1_S1") + illumina("s2_S2"))
    assert (assignment.files, assignment.problems) == ({"s1": illumina("s1_S1"), "s4": []}, [])
    assert "these lines of the sheet are left out, as they start with #: 3" in assignment.warnings
    assert "could own gut_S1" in assign("Sample_ID,Sample_Name\n#a,gut\nb,gut", illumina("gut_S1")).problems[0]


@pytest.mark.parametrize("by_name", [True, False], ids=["bcl2fastq", "BCL Convert"])
def test_in_random_runs_a_sample_gets_its_own_reads_or_nothing_runs(by_name):
    """Names collide with ids and each other, and some samples have no reads."""
    rng, ran = random.Random(by_name), 0
    for _ in range(400):
        rows, truth = [], {}
        for number, id_ in enumerate(rng.sample("123456789", 6), 1):
            name, project = rng.choice([id_, "gut", *"123456789"]), rng.choice(["LabA", "LabB"])
            rows.append(f"{id_},{name},{project}")
            stem = f"{project}/{f'{id_}/' * (name != id_)}{name}" if by_name else id_
            truth[id_] = illumina(f"{stem}_S{number}") if rng.random() < 0.8 else []
        files = [file for each in truth.values() for file in each]
        sheet = "\n".join(["[Data]", "Sample_ID,Sample_Name,Sample_Project", *rows])
        if not (assignment := assign(sheet, files)).problems:
            assert assignment.files == truth, (sheet, files)
            ran += 1
    assert ran > 380


@pytest.mark.parametrize("layout", ["{project}/{folder}{name}", "{project}/{name}", "{name}", "{id}"])
def test_a_sheet_that_was_cut_and_sorted_after_the_run_gives_no_sample_anothers_reads(layout):
    rng, ran = random.Random(1), 0
    for _ in range(300):
        rows, truth = {}, {}
        for number, id_ in enumerate(rng.sample("123456789", 6), 1):
            name, project = rng.choice([id_, "gut", *"123456789"]), rng.choice(["LabA", "LabB"])
            rows[id_] = f"{id_},{name},{project}"
            stem = layout.format(id=id_, name=name, project=project, folder=f"{id_}/" * (name != id_))
            truth[id_] = illumina(f"{stem}_S{number}")
        kept = rng.sample([*rows], rng.randint(1, 6))
        sheet = "\n".join(["[Data]", "Sample_ID,Sample_Name,Sample_Project", *map(rows.get, kept)])
        if not (assignment := assign(sheet, [file for each in truth.values() for file in each])).problems:
            assert assignment.files == {id_: truth[id_] for id_ in kept}, (sheet, truth)
            ran += 1
    assert ran > 20


MANIFEST = """\
[RUNVALUES]
KeyName,Value
name,plate 4
[SAMPLES],,,,
SampleName,Index1,Index2,Lane,Project
# controls first
PhiX,ATGTCGCT,CTAGCTCG,1+2,
PhiX,CACAGATC,ACGAGAGT,1+2,
gut_L1,AAAA,CCCC,1+2,Soil
gut,GGGG,TTTT,1+2,Soil
"""


@pytest.mark.parametrize("lanes", [[""], ["_L001", "_L002"]], ids=["merged", "split"])
def test_an_aviti_manifest_leads_to_its_files(lanes):
    wanted = {
        name: [f"Samples/{project}/{name}/{name}{lane}_R{read}.fastq.gz" for lane in lanes for read in (1, 2)]
        for name, project in [("PhiX", "DefaultProject"), ("gut_L1", "Soil"), ("gut", "Soil")]
    }
    files = [file for each in wanted.values() for file in each]
    assignment = assign(MANIFEST, [*files, "Samples/Unassigned/Unassigned_R1.fastq.gz", files[0].replace("R1", "I1")])
    assert (assignment.files, assignment.problems, assignment.warnings) == (wanted, [], [])


def minknow(label, verdict="pass", top="", flow_cell="FAX1"):
    name = f"{flow_cell}_{verdict}_{label}_0a1b2c3d_4e5f6a7b"
    return [f"{top}fastq_{verdict}/{label}/{name}_{n}.fastq.gz" for n in (2, 10)]


MINKNOW = [*minknow("barcode01"), *minknow("barcode12"), *minknow("unclassified"), *minknow("barcode01", "fail")]


@pytest.mark.parametrize("place", [str, lambda path: path.partition("/")[2], os.path.basename])
@pytest.mark.parametrize(
    "sheet",
    [
        "barcode,alias\nbarcode12,a\nbarcode01,b\nbarcode02,water",
        "sample,barcode\na,12\nb,1\nwater,NB02",
        "flow_cell_id,experiment_id,sample_id,alias,barcode\n"
        "FAX1,x,pool,a,barcode12\nFAX1,x,pool,b,barcode01\nFAX1,x,pool,water,barcode02",
    ],
)
def test_a_barcode_gets_its_reads_that_passed(sheet, place):
    assignment = assign(sheet, map(place, MINKNOW[::-1]))
    wanted = {"a": [*map(place, minknow("barcode12"))], "b": [*map(place, minknow("barcode01"))], "water": []}
    assert (assignment.files, assignment.problems, len(assignment.warnings)) == (wanted, [], 1)


def test_minknows_folders_need_no_sheet():
    assignment = assign_files(None, [*map(PurePosixPath, [*minknow("liver"), *MINKNOW])])
    wanted = {label: [*map(PurePosixPath, minknow(label))] for label in ("barcode01", "barcode12", "liver")}
    assert (assignment.files, assignment.problems, assignment.warnings) == (wanted, [], [])
    with pytest.raises(InputError, match="give a sample sheet"):
        assign_files(None, [*map(PurePosixPath, illumina("a_S1"))])


def test_a_folder_of_assemblies_needs_no_sheet():
    wanted = {"GCF_1.2": "old/GCF_1.2.gbff.gz", "s2": "s2.fna", "s10": "s10.FASTA.gz", "w_I1 [b], c": "w_I1 [b], c.fa"}
    paths = [*map(PurePosixPath, [*[*wanted.values()][::-1], "._s2.fna", "s2.fna.fai", "notes.txt"])]
    assignment = assign_files(None, paths)
    assert [*assignment.files.items()] == [(id_, [PurePosixPath(path)]) for id_, path in wanted.items()]
    assert (assignment.problems, assignment.warnings) == ([], [])
    with pytest.raises(InputError, match=r"s2\.fna and s2\.gbk would both be the sample 's2'"):
        assign_files(None, [*paths, PurePosixPath("s2.gbk")])
    with pytest.raises(InputError, match="give a sample sheet"):
        assign_files(None, [*paths, PurePosixPath("s2_R1.fastq.gz")])


@pytest.mark.parametrize("place", [str, os.path.basename])
def test_minknows_bam_files_are_read_only_without_fastq(place):
    fastqs = [*map(place, MINKNOW)]
    bams = [place(path.replace("fastq_", "bam_").replace(".fastq.gz", ".bam")) for path in MINKNOW]
    sheet, own = "barcode,alias\nbarcode01,a", len(minknow("barcode01"))
    assert assign(sheet, [*bams, *fastqs]).files == {"a": fastqs[:own]}
    alone = assign(sheet, [*bams, *(f"{path}.bai" for path in bams)])
    assert (alone.files, alone.problems) == ({"a": bams[:own]}, [])
    assert "left out" in alone.warnings[0] and "barcode12" in alone.warnings[0]


@pytest.mark.parametrize(
    ("title", "ending"), [("bam", "bam"), ("fastq_1", "bam"), ("genbank", "gbk"), ("file", "embl")]
)
def test_a_sheet_may_name_bam_and_flat_files(title, ending):
    a, b = f"data/a.{ending}", f"data/b.{ending}"
    assignment = assign(f"sample,{title}\nx,{a}\ny,b.{ending}", [a, b])
    assert (assignment.files, assignment.problems, assignment.warnings) == ({"x": [a], "y": [b]}, [], [])


def test_aliases_and_runs_are_not_confused():
    assert assign("barcode,alias\nbarcode01,liver", minknow("liver")).files == {"liver": minknow("liver")}
    assert "there are for liver" in assign("barcode,alias\nbarcode01,livre", minknow("liver")).problems[0]
    first, second = minknow("barcode01", top="1/"), minknow("barcode01", top="2/", flow_cell="FAX2")
    assert "several runs" in assign("barcode,alias\nbarcode01,a", first + second).problems[0]
    by_flow_cell = assign("flow_cell_id,barcode,alias\nFAX2,barcode01,a\nFAX1,barcode01,b", first + second)
    assert (by_flow_cell.files, by_flow_cell.problems) == ({"a": second, "b": first}, [])


@pytest.mark.parametrize(
    "cell",
    [
        "barcode01",
        "fastq_pass\\barcode01\\",
        "fastq_pass/barcode01/*.fastq.gz",
        "*_barcode01_*",
        '"**/barcode01/*_{2,10}.fastq.gz"',
        "fastq_*/barcode0[1-5]",
        '"' + ",".join(minknow("barcode01")) + '"',
    ],
)
def test_a_sheet_may_name_a_folder_or_a_pattern(cell):
    assignment = assign(f"sample,fastq_dir\na,{cell}", [*MINKNOW, f"{MINKNOW[0]}.md5"])
    assert (assignment.files, assignment.problems) == ({"a": minknow("barcode01")}, [])


def test_a_folder_or_pattern_takes_one_samples_reads_once_with_mates_together():
    s1, s10 = illumina("s1_S1", (1, 2)), illumina("s10_S2")
    assert assign("sample,R1,R2\na,s1_*_R1_*,s1_*_R2_*", s1 + s10).files == {"a": s1}
    for cells, files, cause in [
        ("s1*,", s1 + s10, "several samples (s1, s10)"),
        ("fastq_pass,", MINKNOW, "several samples (barcode01, barcode12)"),
        ("run,", ["run/old/a.fq", "run/new/a.fq.gz"], "several files of one name"),
        ("*_R1_*,*_R2_*", s1[:3], "lacks its mate"),
        ("fastq_pass/barcode1,", MINKNOW, "is missing; the nearest: fastq_pass/barcode"),
    ]:
        assert cause in assign(f"sample,fastq_1,fastq_2\na,{cells}", files).problems[0]
