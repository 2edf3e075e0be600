"""How a batch finds its samples' files."""

import shutil
from unittest.mock import patch

from benchmarks.service import PATIENCE
from tests.support.batches import export, submit
from tests.support.harness import expect
from tests.support.lims import fastq, rewrite_with_the_same_size_and_time
from workers.runtime.jobs.batch_files import BatchFiles, SampleLocation
from workers.store.input import imports
from workers.store.store import Store


def test_a_run_folder_may_be_minknows_or_avitis(server, run):
    files = {"ont/fastq_pass/barcode01/0.fq": 1, "ont/fastq_pass/barcode01/1.fq": 2, "ont/fastq_pass/barcode02/0.fq": 4}
    files |= {"ont/fastq_fail/barcode01/0.fq": 8, "ont/fastq_pass/unclassified/0.fq": 16, "aviti/Samples/x/x_R1.fq": 5}
    for name, reads in files.items():
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        (run / name).write_bytes(fastq(*["ACGT"] * reads))
    (run / "aviti/RunManifest.csv").write_text("[Samples]\nSampleName,Index1\nx,ACGT")
    (run / "aviti/plain.csv").write_text(
        f"sample,fastq_dir\nx,../ont/*_pass/barcode01\ny,{run}/ont/fastq_pass/barcode02"
    )

    def records(folder, **body):
        batch = expect(202, submit(server, run / folder, **body))
        return {row["sample"]: row["records"] for row in export(server, batch).json()}

    assert records("ont") == {"barcode01": 3, "barcode02": 4}
    assert records("aviti") == {"x": 5}
    assert records("aviti", sample_sheet=str(run / "aviti/plain.csv")) == {"x": 3, "y": 4}
    assert "give a sample sheet" in expect(422, submit(server, run / "Fastq"))["detail"]
    assert "there is no folder" in expect(422, submit(server, run / "typo"))["detail"]
    mistyped = server.upload(f"sample,R1\nx,{run}/aviti/Samples/x/x_r1.fq".encode())["id"]
    assert (
        f"the nearest: {run}/aviti/Samples/x/x_R1.fq"
        in expect(422, submit(server, run, sample_sheet=mistyped))["detail"]
    )


def test_all_that_is_missing_is_named_and_nothing_runs(server, run, tmp_path):
    (run / "Fastq/s1_S1_L002_R2_001.fastq.gz").unlink()
    shutil.copy(run / "Fastq/s2_S2_L001_R1_001.fastq.gz", run)
    escaping = run / "Fastq/s3_S3_L001_R1_001.fastq.gz"
    escaping.symlink_to(escaping.rename(tmp_path / "outside.fastq.gz"))
    causes = [error["detail"] for error in expect(422, submit(server, run))["errors"]]
    for cause, part in zip(causes, ["R2 file in lane 2 is missing", "could be any of", "does not lead"], strict=True):
        assert part in cause
    assert server.items("batches") == server.items("jobs") == server.items("files") == []


def test_a_plain_sheet_in_place_leads_to_its_files(server, run):
    first, second = sorted((run / "Fastq").glob("s2_*_R1_*"))
    (run / "sheets").mkdir()
    (run / "sheets/plain.csv").write_text(f"sample,fastq_1\na,{first}\nb,../Fastq/{second.name}\nb,own.fq")
    (run / "sheets/own.fq").write_bytes(fastq("ACGT"))
    batch = expect(202, submit(server, run, run_folder=None, sample_sheet=str(run / "sheets/plain.csv")))
    assert [row["records"] for row in export(server, batch).json()] == [2, 3]


def test_a_file_that_a_plain_sheet_names_is_opened_once(server, run):
    (run / "plain.csv").write_text("sample,fastq_1\na,Fastq/s1_S1_L001_R1_001.fastq.gz")
    project, where = server.get("/v1/session").json()["project"], SampleLocation(str(run / "plain.csv"), None, [])
    with patch.object(imports, "open_without_links", wraps=imports.open_without_links) as opening:
        [file] = BatchFiles(Store(server.settings), project, where, {}).reads["a"]
    assert [call.args[0] for call in opening.call_args_list].count(file.path) == 1


def test_files_given_by_path_are_told_apart_by_their_folders(server, run):
    paths = [run / folder / "reads.fq" for folder in "ab"]
    for reads, path in enumerate(paths, 1):
        path.parent.mkdir()
        path.write_bytes(fastq(*["ACGT"] * reads))

    def given(rows, files):
        sheet = server.upload(f"sample,fastq_1\n{rows}".encode())["id"]
        return submit(server, run, run_folder=None, sample_sheet=sheet, files=[*map(str, files)])

    assert "is missing" in expect(422, given(f"a,{paths[0]}", paths[1:]))["detail"]
    batch = expect(202, given(f"b,b/reads.fq\na,{paths[0]}", paths))
    assert [row["records"] for row in export(server, batch).json()] == [2, 1]


def test_chmod_on_a_run_folder_is_no_change_but_a_hidden_write_is(server, run):
    with server.stalled():
        batch = expect(202, submit(server, run, wait=0))
        rewrite_with_the_same_size_and_time(run / "Fastq/s2_S2_L001_R1_001.fastq.gz")
        for path in run.rglob("*.gz"):
            path.chmod(0o440)
    expect(200, server.get(f"/v1/batches/{batch['id']}", params={"wait": PATIENCE}))
    rows = export(server, batch).json()
    assert [row["status"] for row in rows] == ["succeeded", "failed", "succeeded"]
    assert "changed since it was registered" in rows[1]["error"]
