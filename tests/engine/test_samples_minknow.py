"""Samples whose files lie in MinKNOW's folders."""

import os
from pathlib import PurePosixPath

import pytest

from tests.support.samples import MINKNOW, assign, illumina, minknow
from workers.engine.contract.errors import InputError
from workers.engine.input.samples.reads import assign_files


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


@pytest.mark.parametrize("place", [str, os.path.basename])
def test_minknows_bam_files_are_read_only_without_fastq(place):
    fastqs = [*map(place, MINKNOW)]
    bams = [place(path.replace("fastq_", "bam_").replace(".fastq.gz", ".bam")) for path in MINKNOW]
    sheet, own = "barcode,alias\nbarcode01,a", len(minknow("barcode01"))
    assert assign(sheet, [*bams, *fastqs]).files == {"a": fastqs[:own]}
    alone = assign(sheet, [*bams, *(f"{path}.bai" for path in bams)])
    assert (alone.files, alone.problems) == ({"a": bams[:own]}, [])
    assert "left out" in alone.warnings[0] and "barcode12" in alone.warnings[0]


def test_aliases_and_runs_are_not_confused():
    assert assign("barcode,alias\nbarcode01,liver", minknow("liver")).files == {"liver": minknow("liver")}
    assert "there are for liver" in assign("barcode,alias\nbarcode01,livre", minknow("liver")).problems[0]
    first, second = minknow("barcode01", top="1/"), minknow("barcode01", top="2/", flow_cell="FAX2")
    assert "several runs" in assign("barcode,alias\nbarcode01,a", first + second).problems[0]
    by_flow_cell = assign("flow_cell_id,barcode,alias\nFAX2,barcode01,a\nFAX1,barcode01,b", first + second)
    assert (by_flow_cell.files, by_flow_cell.problems) == ({"a": second, "b": first}, [])
