"""The pages for running and repairing a batch."""

import re

import pytest

from tests.support.browser import add_files, download, expect, held_uploads, picture, press, reaches, rows
from tests.support.harness import READS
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
    assert [job["batch"] for job in server.items("jobs")] == [batch] * 5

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


def test_a_batch_names_what_is_missing_and_then_runs(page):
    page.goto("/#/new-batch/kmers")
    add_files(page, "sample_sheet", {"sheet.csv": "sample,fastq_1\nwell,a.fq\nspoilt,b.fq\n"})
    add_files(page, "sample_files", {"a.fq": READS.decode()})
    page.get_by_label("K-mer length").fill("3")
    page.get_by_label("Name", exact=True).fill("Plate 7")
    press(page, "Run batch")
    expect(page.get_by_label("Browse for sample sheet")).to_have_accessible_description(re.compile("b.fq"))
    add_files(page, "sample_files", {"b.fq": "@r\nACGT\n+\nII\n"})
    press(page, "Run batch")
    first = reaches(page, "Failed")
    exported = [line.split(",")[:2] for line in download(page, "CSV").decode().splitlines()[1:]]
    assert exported == [["well", "succeeded"], ["spoilt", "failed"]]
    expect(rows(page).locator(".named a")).to_have_text(["well", "spoilt"])
    press(page.locator(".page-head"), "Run again", "link")
    press(page, "Run batch")
    assert reaches(page, "Failed") != first


def test_a_batch_shows_which_samples_have_no_reads(page):
    page.goto("/#/new-batch/kmers")
    add_files(page, "sample_sheet", {"sheet.csv": "Sample_ID\nwell\nempty\nabsent\n"})
    add_files(page, "sample_files", {"well_S1_R1_001.fq": READS.decode(), "empty_S2_R1_001.fq": ""})
    page.get_by_label("K-mer length").fill("3")
    press(page, "Run batch")
    reaches(page, "Succeeded")
    for text in ("1 succeeded", "2 without reads", "No reads: empty, absent", "not negative: empty"):
        expect(page.get_by_text(text)).to_be_visible()
    expect(rows(page).filter(has_text="No reads").locator(".named a")).to_have_text(["empty"])
