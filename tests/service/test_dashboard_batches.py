"""The pages for repairing a batch, and for named references."""

import secrets

import pytest

from tests.support.browser import add_files, download, expect, held_uploads, picture, press, reaches, rows
from tests.support.harness import READS, key_in
from tests.support.lims import operator
from workers.engine.kinds.synthetic import Synthetic

pytestmark = pytest.mark.browser

CUT = b"@cut\nAC"


def batch_of(server, reads, kind="kmers", wait=60, **fields):
    sheet = "sample,fastq_1,ward\n" + "".join(f"{id_},{id_}.fq,ward {id_}\n" for id_ in reads)
    parts = [("sample_sheet", ("sheet.csv", sheet)), *(("files", (f"{id_}.fq", text)) for id_, text in reads.items())]
    data = {"kind": kind} | (fields or {"k": 3})
    return server.post(f"/v1/batches?wait={wait}", data=data, files=parts).raise_for_status().json()["id"]


def exported(server, batch, *names):
    return [[row[name] for name in names] for row in server.get(f"/v1/batches/{batch}/export?format=json").json()]


def tally(page):
    return page.locator(".waiting .badge")


def test_a_samples_run_again_repairs_its_batch(server, page):
    batch = batch_of(server, {"a": READS, "b": CUT, "c": CUT})
    page.goto(f"/#/jobs/{exported(server, batch, 'job')[1][0]}")
    press(page, "Run again", "link")
    expect(page.get_by_role("checkbox", checked=True)).to_have_accessible_name("b")
    add_files(page, "mended_files", {"c.fq": READS.decode()})
    press(page, "Run 1 sample again")
    expect(page.get_by_text("none is called 'c.fq'")).to_be_visible()

    press(page, "Remove c.fq")
    add_files(page, "mended_files", {"b.fq": READS.decode() * 2})
    page.get_by_label("Reason").fill("<b>Copied</b> again")
    with server.stalled():
        press(page, "Run 1 sample again")
        expect(tally(page)).to_have_text(["1 running", "1 succeeded", "1 failed"])
        reaches(page, "Running")
    expect(tally(page)).to_have_text(["2 succeeded", "1 failed"])
    reaches(page, "Failed")

    press(page, "Repair 1 sample", "link")
    press(page, "Other files for c")
    add_files(page, "sample_files", {"again.fq": READS.decode() * 3})
    press(page, "Run 1 sample again")
    reaches(page, "Succeeded")
    expect(rows(page).locator(".named").filter(visible=True)).to_have_count(3)
    expect(page.locator(".rows tbody tr")).to_contain_text(["asucceeded", "bsucceeded", "csucceeded"])
    assert exported(server, batch, "sample", "ward", "records") == [
        [id_, f"ward {id_}", n] for id_, n in zip("abc", (2, 4, 6), strict=True)
    ]
    assert [job["batch"] for job in server.get("/v1/jobs").json()["items"]] == [batch] * 5

    page.locator("summary", has_text="<b>Copied</b> again").click()
    page.locator("details[open]").get_by_role("link", name="Failed").click()
    expect(page.get_by_role("alert").filter(has_text="The file ends inside a record")).to_contain_text("b.fq")


def test_files_of_a_sample_that_is_no_longer_ticked_are_not_sent(server, page):
    batch = batch_of(server, {"a": READS, "b": READS})
    page.goto(f"/#/batches/{batch}")
    press(page, "Run samples again", "link")
    press(page, "Run 0 samples again")
    expect(page.get_by_text("Tick at least one sample.")).to_be_visible()
    page.get_by_role("checkbox", name="a", exact=True).check()
    press(page, "Other files for a")
    add_files(page, "sample_files", {"other.fq": READS.decode() * 3})
    press(page, "Untick all")
    page.get_by_role("checkbox", name="a", exact=True).check()
    page.get_by_placeholder("Find a sample").fill("B")
    page.keyboard.press("Enter")  # which is for the search, and runs nothing
    expect(page.get_by_text("1 ticked sample is not shown.")).to_be_visible()
    page.get_by_label("Reason").fill("Meant")
    page.get_by_role("button", name="Run 1 sample again").dblclick()
    expect(page.locator(".page-head")).to_contain_text("1 repair")
    reaches(page, "Succeeded")
    assert exported(server, batch, "records") == [[2], [2]]
    assert [each["reason"] for each in server.get(f"/v1/batches/{batch}/repairs").json()["items"]] == ["Meant"]


def test_a_repair_that_was_begun_outlives_another_page_and_a_reload(server, page):
    batch = batch_of(server, {"a": READS, "b": CUT, "c": CUT})
    page.goto(f"/#/batches/{batch}?repairing=1")
    page.get_by_role("checkbox", name="a", exact=True).check()
    page.get_by_label("Reason").fill("Swapped")
    press(page, "Other files for a")
    with held_uploads(page):
        add_files(page, "sample_files", {"other.fq": READS.decode() * 3})
        add_files(page, "mended_files", {"b.fq": READS.decode() * 2})
        press(page, "Pool", "link")
        expect(page.get_by_role("heading", level=1)).to_have_text("Pool")
        page.go_back()
        expect(page.locator(".files .name")).to_have_text(["other.fq", "b.fq"])
    expect(page.locator(".files .stored")).to_have_count(2)
    page.get_by_role("checkbox", name="c", exact=True).uncheck()
    page.reload()
    expect(page.locator(".understood")).to_contain_text(["6 reads", "4 reads"])
    press(page, "Run 2 samples again")
    expect(page.locator("summary")).to_contain_text("Swapped")
    expect(tally(page)).to_have_text(["2 succeeded", "1 failed"])
    assert exported(server, batch, "records") == [[6], [4], [None]]

    press(page, "Repair 1 sample", "link")
    expect(page.get_by_label("Reason")).to_have_value("")
    expect(page.locator(".files li")).to_have_count(0)


def test_a_batchs_header_and_picture_follow_what_others_do(server, page):
    genes = {name: Synthetic(seed).dna(300) for seed, name in enumerate(["tetA", "mecA"])}
    references = "".join(f">{name}\n{gene}\n" for name, gene in genes.items())
    server.post("/v1/references", data={"name": "genes", "version": "1"}, files={"files": ("g.fa", references)})
    with server.stalled():
        batch = batch_of(server, {"a": f">a\n{genes['tetA']}\n", "b": CUT}, "screen", 0, references="genes@1")
        page.goto(f"/#/batches/{batch}")
        expect(page.locator(".waiting")).to_contain_text("References: genes@1")
        expect(page.locator(".waiting strong").first).to_have_text("0%")
    expect(tally(page)).to_have_text(["1 succeeded", "1 failed"])
    picture(page)

    with page.expect_response(lambda response: "/plot" in response.url and b"mecA" in response.body()):
        server.post(f"/v1/batches/{batch}/repairs", files={"replace": ("b.fq", f">b\n{genes['mecA']}\n")})
    reaches(page, "Succeeded")
    server.delete(f"/v1/jobs/{exported(server, batch, 'job')[0][0]}")
    expect(tally(page)).to_have_text(["1 succeeded", "1 deleted"])


def test_the_batches_to_repair_can_be_found(server, page):
    runs = [("Run 1", CUT), ("Run 2", READS), ("Run 12", CUT), ("Pilot", CUT)]
    ids = [batch_of(server, {"a": reads}, metadata=f'{{"name": "{name}"}}') for name, reads in runs]
    first = server.get("/v1/batches?search=RUN&status=failed&limit=1").json()
    rest = server.get(f"/v1/batches?search=RUN&status=failed&limit=1&cursor={first['next']}").json()
    assert ([each["id"] for each in first["items"] + rest["items"]], rest["next"]) == ([ids[2], ids[0]], None)
    page.goto("/#/batches")
    page.get_by_role("searchbox").fill("run")
    page.get_by_label("Status").select_option("failed")
    expect(rows(page).locator(".named a")).to_have_text(["Run 12", "Run 1"])


def test_a_reference_is_added_used_and_deleted(server, page, new_key):
    page.goto("/")
    press(page, "References", "link")
    press(page, "Add a reference", "link")
    page.get_by_label("Name", exact=True).fill("my panel")
    expect(page.get_by_text("Use up to 64 letters")).to_be_visible()
    expect(page.get_by_label("Share with all projects")).to_have_count(0)
    page.get_by_label("Name", exact=True).fill("panel")
    press(page, "Add reference")
    expect(page.locator(".errors p")).to_have_text(["Give it a version.", "Add a file."])
    page.get_by_label("Version").fill("1")
    page.get_by_label("Description").fill("<i>Our</i> primers")
    add_files(page, "files", {"a.fa": ">first\nACGTAC\n"})
    expect(page.locator(".files .stored")).to_have_count(1)
    page.reload()
    press(page, "Add reference")
    expect(page.get_by_role("heading", level=1)).to_have_text("panel@1")
    assert download(page, "Download a.fa") == b">first\nACGTAC\n"

    press(page, "New version", "link")
    page.get_by_label("Version").fill("1")
    add_files(page, "files", {"a.fa": ">second\nAACCCC\n"})
    press(page, "Add reference")
    expect(page.get_by_text("choose a new version")).to_be_visible()
    page.get_by_label("Version").fill("2")
    press(page, "Add reference")
    expect(page.get_by_role("heading", level=1)).to_have_text("panel@2")

    page.goto("/#/references")
    page.get_by_role("searchbox").fill("our")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text("panel@1<i>Our</i> primers")
    press(page, "Delete")
    press(page, "Delete reference")
    expect(page.get_by_text("No reference fits")).to_be_visible()
    assert [each["label"] for each in server.get("/v1/references?name=panel").json()["items"]] == ["panel@2"]

    page.request.post(
        "/v1/session", data={"key": key_in(new_key(server.get("/v1/session").json()["project"], "submit"))}
    )
    page.goto("/#/references?search=panel@2")
    page.reload()
    expect(rows(page)).to_have_count(1)
    expect(page.get_by_role("button", name="Delete").or_(page.get_by_text("Add a reference"))).to_have_count(0)


def test_an_operator_shares_a_reference(server, stranger):
    name = secrets.token_hex(4)
    form = {"data": {"name": name, "version": "1"}, "files": {"files": ("a.fq", READS)}}
    server.post("/v1/references", headers=operator(server), **form)
    stranger.request.post("/v1/session", data={"key": key_in(operator(server))})
    stranger.goto(f"/#/references/{name}@1")
    press(stranger, "Share with all projects")
    press(stranger, "Share")
    expect(stranger.locator(".page-head .badge")).to_have_text("All projects")
    assert server.get(f"/v1/references/{name}@1").json()["shared"]
    press(stranger, "Delete")
    press(stranger, "Delete reference")
    expect(stranger.get_by_role("heading", level=1)).to_have_text("References")
    assert server.get(f"/v1/references/{name}@1").status_code == 404
