"""Samples whose files a demultiplexer named after them."""

import random

import pytest

from tests.support.samples import V1, assign, illumina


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
