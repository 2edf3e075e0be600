import hashlib
import os

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect
from tests.support.lims import allow_imports, operator, rewrite_with_the_same_size_and_time
from workers.engine.contract.errors import InputError
from workers.store.input.inputs import open_inputs
from workers.store.store import Store


@pytest.fixture
def share(server, tmp_path):
    """An import directory with `run/reads.fq`, beside a folder that is none."""
    for folder in ("share/run", "share-private"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "reads.fq").write_bytes(READS)
    allow_imports(server, tmp_path / "share")
    return tmp_path / "share"


def register(server, path, **options):
    return server.post("/v1/files", json={"path": str(path)}, **options)


def count(server, file):
    return server.post(f"/v1/jobs/kmers?wait={PATIENCE}", json={"inputs": {"reads": [file["id"]]}, "params": {"k": 3}})


def test_a_file_in_place_is_neither_copied_nor_deleted(server, share):
    (share / "latest").symlink_to("run")
    before = server.blobs()
    file = expect(201, register(server, share / "run/../latest/reads.fq"))
    assert (file["name"], file["size"], file["sha256"]) == ("reads.fq", len(READS), hashlib.sha256(READS).hexdigest())
    assert server.blobs() <= before
    (share / "run/reads.fq").chmod(0o400)
    assert expect(202, count(server, file))["summary"] == server.submit()["summary"]
    expect(204, server.delete(f"/v1/files/{file['id']}"))
    assert (share / "run/reads.fq").read_bytes() == READS


def test_nothing_outside_the_import_directories_is_reached_or_told_of(server, share):
    private = share.with_name("share-private")
    (share / "folder").symlink_to(private)
    for name in ("reads.fq", "absent.fq"):
        (share / name).symlink_to(private / name)
        for path in (private / name, share / "../share-private" / name, share / name, share / "folder" / name, name):
            assert "does not lead into" in expect(422, register(server, path))["detail"]
    os.mkfifo(share / "pipe")
    for name, cause in [("pipe", "regular"), ("run", "regular"), ("none", "No such file"), ("a\0b", "does not lead")]:
        assert cause in expect(422, register(server, share / name))["detail"]


def test_the_data_directory_is_never_imported(server):
    allow_imports(server, server.settings.data_dir.parent)
    expect(422, register(server, server.settings.api_key_path))


def test_a_project_has_only_the_directories_that_it_was_given(server, share, new_key):
    for headers in (new_key(), operator(server)):
        refusal = expect(422, register(server, share / "run/reads.fq", headers=headers))
        assert "SEQWARP_IMPORT_DIRS" in refusal["detail"]
    file = expect(201, register(server, share / "run/reads.fq"))
    allow_imports(server)
    expect(422, count(server, file))


def swap_for_a_link(path):
    path.unlink()
    path.symlink_to(path.parents[2] / "share-private/reads.fq")


def swap_its_folder_for_a_link(path):
    path.parent.rename(path.parents[1] / "moved")
    path.parent.symlink_to(path.parents[2] / "share-private")


@pytest.mark.parametrize(
    "change", [rewrite_with_the_same_size_and_time, swap_for_a_link, swap_its_folder_for_a_link, os.unlink]
)
def test_a_file_that_has_changed_fails_its_job(server, share, change):
    file = expect(201, register(server, share / "run/reads.fq"))
    with server.stalled():
        job = expect(202, server.post("/v1/jobs/kmers", json={"inputs": {"reads": [file["id"]]}}))
        change(share / "run/reads.fq")
    error = server.job(job, wait=PATIENCE)["error"]
    assert "changed since it was registered" in error["cause"]
    assert (error["file"], error["bad_input"]) == ("reads.fq", True)


def test_what_happens_while_a_job_reads_cannot_mislead_it(server, share):
    path, store = share / "run/reads.fq", Store(server.settings)
    job = store.jobs.find(expect(202, count(server, expect(201, register(server, path))))["id"])
    with open_inputs(job, store.blobs):
        path.chmod(0o640)
    with pytest.raises(InputError, match="changed while"), open_inputs(job, store.blobs):
        rewrite_with_the_same_size_and_time(path)
    path.write_bytes(READS)
    (share.with_name("share-private") / "reads.fq").write_text("private")
    with pytest.raises(InputError, match="changed while"), open_inputs(job, store.blobs) as inputs:
        swap_its_folder_for_a_link(path)
        assert inputs.roles["reads"][0].path.read_bytes() == READS
        (share / "moved/reads.fq").write_bytes(READS * 2)
