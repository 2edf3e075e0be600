import hashlib
import os
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import READS, Server, expect
from tests.support.lims import allow_imports, operator
from tests.support.mishaps import IDLE, NO_GPU, command, flip, listed
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.publishing import Publication, publish
from workers.runtime.maintenance import janitor
from workers.store.errors import TooLargeError
from workers.store.input.inputs import open_inputs
from workers.store.records.keys import Key
from workers.store.store import Store

PANEL = {"a.fa": b">first\nACGTAC\n", "b.fa": b">second\nAACCCC\n"}
OTHER = {"a.fa": b">other\nGTACGT\n"}


@pytest.fixture
def name():
    """Shared references outlive a test's project."""
    return f"panel-{secrets.token_hex(4)}"


def add(server, label, files=PANEL, headers=None, **fields):
    name, version = label.split("@")
    parts = [("files", each) for each in files.items()]
    return server.post("/v1/references", data={"name": name, "version": version} | fields, files=parts, headers=headers)


def match(server, *signatures, headers=None, wait=PATIENCE):
    form = {"data": {"signatures": signatures, "strand": "forward"}, "files": {"samples": ("reads.fq", READS)}}
    return server.post("/v1/jobs/match", params={"wait": wait}, headers=headers, **form)


def found(server, response, headers=None):
    job = expect(202, response)
    rows = expect(200, server.get(f"/v1/jobs/{job['id']}/result?format=json", headers=headers))
    return {row["signature"] for row in rows}


def labels(server, name, headers=None):
    items = expect(200, server.get("/v1/references", params={"name": name}, headers=headers))["items"]
    return [each["label"] for each in items]


def test_any_role_takes_a_reference_and_the_job_records_it(server):
    panel = expect(201, add(server, "Panel@1.0", description="Two primers"))
    assert (panel["label"], panel["file_count"], panel["size"]) == ("Panel@1.0", 2, sum(map(len, PANEL.values())))
    assert [file["sha256"] for file in panel["files"]] == [hashlib.sha256(text).hexdigest() for text in PANEL.values()]
    assert expect(200, server.get("/v1/references/panel@1.0")) == panel
    assert server.get(f"/v1/files/{panel['files'][1]['id']}/content").content == PANEL["b.fa"]
    assert listed(server, "files") == set()

    by_form = match(server, "panel@1.0", server.upload(*OTHER.values(), "c.fa")["id"])
    assert found(server, by_form) == {"first", "second", "other"}
    assert by_form.json()["references"] == {"signatures": ["Panel@1.0"]}
    assert [file["reference"] for file in by_form.json()["inputs"]["signatures"]] == ["Panel@1.0", "Panel@1.0", None]

    expect(201, add(server, "control@1", {"control.fq": READS}))
    body = {"inputs": {"samples": ["control@1"], "signatures": ["Panel@1.0"]}, "params": {"strand": "forward"}}
    by_json = server.post(f"/v1/jobs/match?wait={PATIENCE}", json=body)
    assert found(server, by_json) == {"first", "second"}
    assert by_json.json()["references"] == body["inputs"]


def test_a_batch_and_its_sheet_take_references(server, tmp_path):
    expect(201, add(server, "panel@1"))
    expect(201, add(server, "control@1", {"c1.fq": READS, "c2.fq": READS.replace(b"@r", b"@s")}))
    sheet = b"sample,fastq_1\npatient,p.fq\npositive,control@1\n"
    expect(201, add(server, "layout@1", {"sheet.csv": sheet}))
    allow_imports(server, tmp_path)
    (tmp_path / "p.fq").write_bytes(READS)
    body = {"kind": "match", "sample_sheet": "layout@1", "inputs": {"signatures": ["panel@1"]}}
    for where in ({"run_folder": str(tmp_path)}, {"files": [server.upload(READS, "p.fq")["id"]]}):
        batch = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", json=body | where))
        assert (batch["status"], batch["references"]) == ("succeeded", {"signatures": ["panel@1"]})
        assert [row["second"] for row in server.get(f"/v1/batches/{batch['id']}/export?format=json").json()] == [1, 2]
        control, patient = server.get("/v1/jobs", params={"batch": batch["id"]}).json()["items"]
        assert control["references"] == patient["references"] | {"samples": ["control@1"]}
    refusal = expect(422, server.post("/v1/batches", json=body | where | {"sample_sheet": "panel@1"}))
    assert "a sample sheet is one file" in refusal["detail"]
    expect(204, server.delete(f"/v1/batches/{batch['id']}"))
    assert found(server, match(server, "panel@1")) == {"first", "second"}


def test_a_label_never_stands_for_other_files(server):
    before = server.blobs()
    first = expect(201, add(server, "panel@1"))
    assert expect(200, add(server, "panel@1")) == first
    for files in (OTHER, dict(reversed(PANEL.items())), {"c.fa": PANEL["a.fa"], "b.fa": PANEL["b.fa"]}):
        assert "choose a new version" in expect(409, add(server, "PANEL@1", files))["detail"]
    expect(409, add(server, "panel@1", description="Reworded"))
    assert "only with its reference" in expect(409, server.delete(f"/v1/files/{first['files'][0]['id']}"))["detail"]

    expect(204, server.delete("/v1/references/panel@1"))
    assert server.blobs() <= before
    assert "has been deleted" in expect(422, match(server, "panel@1"))["detail"]
    assert "was deleted" in expect(409, add(server, "panel@1", OTHER))["detail"]
    expect(201, add(server, "panel@1", description="Reworded"))

    with ThreadPoolExecutor(6) as threads:
        answers = threads.map(lambda n: add(server, "panel@2", {"a.fa": b">n%d\nACGT\n" % n}).status_code, range(6))
        assert sorted(answers) == [201, *[409] * 5]
    assert len(server.blobs() - before) == 3


def test_a_wrong_name_is_told_what_there_is(server):
    for version in (1, 2):
        expect(201, add(server, f"panel@{version}"))
    for asked, cause in [("panel", "needs a version"), ("panel@latest", "there is no reference 'panel@latest'")]:
        for detail in (
            expect(422, match(server, asked))["detail"],
            expect(404, server.get(f"/v1/references/{asked}"))["detail"],
        ):
            assert cause in detail and detail.endswith("choose from panel@2, panel@1")
    first = server.get("/v1/references?name=panel&limit=1").json()
    rest = server.get(f"/v1/references?name=panel&limit=1&cursor={first['next']}").json()
    assert ([each["version"] for each in first["items"] + rest["items"]], rest["next"]) == (["2", "1"], None)

    assert [each["label"] for each in server.get("/v1/references?search=NEL@+@2").json()["items"]] == ["panel@2"]

    for label in ("my panel@1", "panel@", "../x@1", "panel@1\n", f"{'p' * 65}@1"):
        assert "letters, digits" in expect(422, add(server, label))["detail"]
    assert "empty file" in expect(422, add(server, "x@1", {"a.fa": b""}))["detail"]
    twice = {"name": "x", "version": "1", "files": ["panel@1", "panel@2"]}
    assert "different names" in expect(422, server.post("/v1/references", json=twice))["detail"]
    many = {"inputs": {"reads": ["panel@1"] * 2049}}
    assert "at most 4,096 files" in expect(413, server.post("/v1/jobs/kmers", json=many))["detail"]


def test_a_reference_outlives_its_sources_and_retention(server, tmp_path):
    allow_imports(server, tmp_path)
    for file, text in (PANEL | {"c.fa": OTHER["a.fa"]}).items():
        (tmp_path / file).write_bytes(text)
    uploaded = server.upload(PANEL["a.fa"], "a.fa")["id"]
    registered = expect(201, server.post("/v1/files", json={"path": str(tmp_path / "b.fa")}))["id"]
    body = {"name": "panel", "version": "1", "files": [uploaded, registered, str(tmp_path / "c.fa")]}
    assert [file["path"] for file in expect(201, server.post("/v1/references", json=body))["files"]] == [None] * 3
    for file in ("b.fa", "c.fa"):
        (tmp_path / file).write_bytes(b">changed\nAAAAAC\n")
    assert "has changed" in expect(422, server.post("/v1/references", json=body | {"version": "2"}))["detail"]
    expect(204, server.delete(f"/v1/files/{uploaded}"))
    expect(204, server.delete(f"/v1/jobs/{match(server, 'panel@1').json()['id']}"))
    janitor.sweep(Lifecycle(server.settings.model_copy(update={"keep_files_days": 1e-9})))
    assert listed(server, "files") == set()
    assert found(server, match(server, "panel@1")) == {"first", "second", "other"}


def test_only_admins_publish_and_only_operators_share(server, new_key, name):
    project, label = server.get("/v1/session").json()["project"], f"{name}@1"
    expect(201, add(server, "own@1"))
    for role in ("read", "submit"):
        expect(403, add(server, label, headers=new_key(project, role)))
        expect(403, server.delete("/v1/references/own@1", headers=new_key(project, role)))
        assert labels(server, "own", new_key(project, role)) == ["own@1"]
    expect(403, add(server, label, shared=True))
    expect(403, server.post("/v1/references/own@1/share"))

    expect(201, add(server, label, headers=operator(server)))
    expect(422, match(server, label))
    assert expect(200, server.post(f"/v1/references/{label}/share", headers=operator(server)))["shared"]
    assert found(server, match(server, label, headers=new_key(project, "submit"))) == {"first", "second"}
    expect(403, server.delete(f"/v1/references/{label}"))
    expect(409, add(server, label, OTHER))

    with server.stalled():
        job = expect(202, match(server, label, wait=0))
        refusal = expect(409, server.delete(f"/v1/references/{label}", headers=operator(server)))
        assert job["id"] not in refusal["detail"] and project not in refusal["detail"]
    assert server.job(job, PATIENCE)["status"] == "succeeded"
    expect(204, server.delete(f"/v1/references/{label}", headers=operator(server)))
    assert (labels(server, name), server.job(job)["references"]) == ([], {"signatures": [label]})
    log = server.get("/v1/audit", headers=operator(server)).json()["items"]
    actions = [entry["action"] for entry in log if entry["target"] == label]
    assert actions == ["reference.delete", "reference.share", "reference.publish"]


def test_no_project_learns_of_anothers_references(server, new_key, name):
    label, strangers = f"{name}@1", (new_key(), operator(server))

    def answers(file):
        asked = [
            response
            for headers in strangers
            for response in (
                server.get("/v1/references", params={"name": name}, headers=headers),
                server.get(f"/v1/references/{label}", headers=headers),
                server.delete(f"/v1/references/{label}", headers=headers),
                server.post(f"/v1/references/{label}/share", headers=headers),
                server.get(f"/v1/files/{file}/content", headers=headers),
                *(match(server, text, headers=headers) for text in (label, name, file)),
            )
        ]
        return [(each.status_code, each.text.replace(file, "")) for each in asked]

    before = answers("0" * 24)
    assert answers(expect(201, add(server, label, OTHER))["files"][0]["id"]) == before

    # Sharing the label afterwards is not refused, and does not change what it means to its first owner.
    expect(201, add(server, label, headers=operator(server), shared=True))
    assert found(server, match(server, label, headers=strangers[0]), strangers[0]) == {"first", "second"}
    assert (found(server, match(server, label)), labels(server, name)) == ({"other"}, [label])
    expect(204, server.delete(f"/v1/references/{label}"))
    assert "has been deleted" in expect(422, match(server, label))["detail"]
    expect(204, server.delete(f"/v1/references/{label}", headers=operator(server)))


def test_a_device_holds_a_shared_reference_once_and_a_private_one_for_its_project(server, new_key, name):
    expect(201, add(server, f"{name}@1", headers=operator(server), shared=True))
    store, identities = Store(server.settings), []
    for headers in (new_key(), new_key()):
        expect(201, add(server, "own@1", OTHER, headers=headers))
        job = expect(202, match(server, f"{name}@1", "own@1", headers=headers))
        with open_inputs(store.jobs.find(job["id"]), store.blobs) as inputs:
            identities.append([file.identity for file in inputs.roles["signatures"]])
    assert [*map(str.__eq__, *identities)] == [True, True, False]
    expect(204, server.delete(f"/v1/references/{name}@1", headers=operator(server)))


@pytest.mark.parametrize("limit", [{"max_named_references": 1}, {"max_named_bytes": 2 * len(READS) - 1}])
def test_a_projects_references_have_a_quota(server, limit):
    lifecycle, key = Lifecycle(server.settings.model_copy(update=limit)), Key(**server.get("/v1/session").json())
    first, second = (Publication(key, "reads", version, "", False, [server.upload()["id"]]) for version in "12")
    assert [publish(lifecycle, first)[1] for _ in range(2)] == [True, False]
    with pytest.raises(TooLargeError, match=f"SEQWARP_{next(iter(limit)).upper()}"):
        publish(lifecycle, second)
    expect(204, server.delete("/v1/references/reads@1"))
    assert publish(lifecycle, second)[1]


def test_a_damaged_reference_is_named_and_publishing_it_again_repairs_it(server):
    panel = expect(201, add(server, "panel@1"))
    store = Store(server.settings)
    flip(store.blobs.path(store.files.find_all([panel["files"][0]["id"]])[0].blob), 60)
    assert "have panel@1 published again" in expect(202, match(server, "panel@1"))["error"]["cause"]
    assert expect(200, add(server, "panel@1")) == panel
    assert found(server, match(server, "panel@1")) == {"first", "second"}


def test_references_that_a_loss_takes_or_brings_back_are_published_again(tmp_path):
    def content(label):
        files = expect(200, server.get(f"/v1/references/{label}"))["files"]
        return [server.get(f"/v1/files/{file['id']}/content").content for file in files]

    late = {"c.fa": b">late\nACGTTT\n"}
    with Server(tmp_path, *IDLE, **NO_GPU) as server:
        expect(201, add(server, "kept@1", shared=True))
        expect(201, add(server, "back@1", OTHER))
        [log] = tmp_path.glob("redis/appendonlydir/*.incr.aof")
        size = log.stat().st_size
        expect(204, server.delete("/v1/references/back@1"))
        expect(201, add(server, "lost@1", late))
    os.truncate(log, size)
    command("recover", data_dir=tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("recovered/*/files/*")] == [*late.values()]
    assert "back@1" in command("doctor", "--verify", data_dir=tmp_path, environment=NO_GPU, status=1)
    with Server(tmp_path, *IDLE, **NO_GPU) as server:
        expect(200, add(server, "back@1", OTHER))
        expect(201, add(server, "lost@1", late))
        assert [*map(content, ["kept@1", "back@1", "lost@1"])] == [[*each.values()] for each in (PANEL, OTHER, late)]


def test_a_backup_has_the_references(settings, tmp_path_factory):
    backup, restored = (tmp_path_factory.mktemp(name) for name in ("backup", "restored"))
    with Server(settings.data_dir, command="api") as server:
        panel = expect(201, add(server, "panel@1", shared=True))
        expect(201, add(server, "gone@1", OTHER))
        expect(204, server.delete("/v1/references/gone@1"))
        command("backup", backup, data_dir=settings.data_dir)
    command("restore", backup, data_dir=restored)
    with Server(restored, *IDLE, **NO_GPU) as server:
        assert expect(200, server.get("/v1/references/panel@1")) == panel
        assert [server.get(f"/v1/files/{file['id']}/content").content for file in panel["files"]] == [*PANEL.values()]
        expect(409, add(server, "gone@1"))
        flip(next((restored / "files").iterdir()), 9)
        assert "panel@1" in command("doctor", "--verify", data_dir=restored, environment=NO_GPU, status=1)
