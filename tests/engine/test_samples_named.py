"""Samples whose files the sheet names, or that are each one file."""

import os
from pathlib import PurePosixPath

import pytest

from tests.support.samples import MINKNOW, PLAIN, assign, illumina, minknow
from workers.engine.contract.errors import InputError
from workers.engine.input.samples.folders import files_under
from workers.engine.input.samples.reads import assign_files, assign_in_folder
from workers.engine.input.samples.sheet import read_sheet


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


@pytest.mark.parametrize(
    ("title", "ending"), [("bam", "bam"), ("fastq_1", "bam"), ("genbank", "gbk"), ("file", "embl")]
)
def test_a_sheet_may_name_bam_and_flat_files(title, ending):
    a, b = f"data/a.{ending}", f"data/b.{ending}"
    assignment = assign(f"sample,{title}\nx,{a}\ny,b.{ending}", [a, b])
    assert (assignment.files, assignment.problems, assignment.warnings) == ({"x": [a], "y": [b]}, [], [])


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
