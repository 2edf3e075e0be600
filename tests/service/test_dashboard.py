"""The dashboard in a real browser, against the real service."""

import hashlib
import io
import json
import re
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.browser import add_files, download, expect, picture, press, reaches, rows
from tests.support.harness import key_in
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
UNBROKEN_MARKUP = "<img/src=x/onerror=alert(1)>"
"""A record's name ends at a blank, so only this form reaches a result whole."""


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_kind_runs_from_upload_to_download(page, server, kind):
    page.goto("/#/new")
    press(page.locator("section", has_text=kind.purpose), "Try an example", "link")
    press(page, "Run job")
    job = server.job({"id": reaches(page, "Succeeded")})
    assert job["params"] == kind.example.params.model_dump(mode="json")
    assert picture(page).evaluate("image => image.naturalWidth") > 600
    table = download(page, "TSV")
    assert table == server.result(job).content
    expect(rows(page)).to_have_count(min(25, table.count(b"\n") - 1))
    assert Image.open(io.BytesIO(download(page, "PNG"))).width == 1920


def test_a_job_is_cancelled_run_again_filtered_and_deleted(page, server):
    with server.stalled():
        running = server.running_job(k=5)
        server.submit(wait=0), server.submit(wait=0, metadata='{"name": "Soil, plate 7", "well": "A1"}')
        page.goto("/")
        expect(rows(page)).to_contain_text(["1 job ahead", "Next in line", "Running"])
        for text, found in ("PLATE", 1), ("s.fq", 3), ("well=A1", 1):
            page.get_by_role("searchbox").fill(text)
            page.keyboard.press("Enter")
            expect(rows(page)).to_have_count(found)
        press(page, "Pool", "link")
        press(page, running["id"], "link")
        press(page, "Cancel job")
        reaches(page, "Cancelled")
    press(page, "Run again", "link")
    press(page, "Run job")
    assert server.job({"id": reaches(page, "Succeeded")})["params"]["k"] == 5

    page.goto("/#/files")
    press(page, "2 jobs", "link")
    page.get_by_label("Status").select_option("cancelled")
    page.reload()
    expect(rows(page)).to_have_count(1)
    press(page, "Delete")
    press(page, "Delete job")
    expect(rows(page)).to_have_count(0)
    assert server.get(f"/v1/jobs/{running['id']}").status_code == 404


def test_an_operator_drains_and_resumes_a_worker(stranger, server, new_key):
    stranger.request.post("/v1/session", data={"key": key_in(new_key("default"))})
    stranger.goto("/#/pool")
    press(stranger, "Drain")
    expect(stranger.get_by_text("Drained")).to_be_visible()
    press(stranger, "Resume")
    expect(stranger.get_by_text("Idle")).to_be_visible()


def test_names_stay_text_everywhere(page, server):
    protein = Synthetic(1).protein(80)
    page.goto("/#/new/search")
    for role in "queries", "targets":
        add_files(page, role, {MARKUP: fasta({f"{UNBROKEN_MARKUP} {MARKUP}": protein, MARKUP: protein})})
    page.get_by_label("Name", exact=True).fill(MARKUP)
    press(page, "Run job")
    reaches(page, "Succeeded")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(rows(page).first).to_contain_text(f"{UNBROKEN_MARKUP}{UNBROKEN_MARKUP}")
    svg = ElementTree.fromstring(download(page, "SVG"))
    assert {UNBROKEN_MARKUP, "<img"} <= {text.text for text in svg.iterfind(".//{*}text")}
    drawn = picture(page).get_attribute("src")
    press(rows(page).first, "View")
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    for address in "/#/jobs", "/#/files":
        page.goto(address)
        expect(page).to_have_title(re.compile(address[3:], re.IGNORECASE))
        expect(rows(page).first).to_contain_text(MARKUP)
    assert "TypeError" in page.evaluate("() => { try { document.body.innerHTML = 'x' } catch (e) { return e.name } }")
    page.goto(drawn)
    expect(page.locator("text", has_text=UNBROKEN_MARKUP)).to_have_count(2)


def test_the_reference_describes_every_route_with_no_key(stranger, server):
    paths = server.get("/openapi.json").json()["paths"]
    assert "default-src 'none'" in stranger.goto("/docs").headers["content-security-policy"]
    expect(stranger.locator("main h3")).to_have_count(sum(map(len, paths.values())))
    route = stranger.locator("#submit_kmers")
    route.get_by_text("multipart/form-data").click()
    expect(route.get_by_text("Length of the k-mers")).to_be_visible()


def test_filtered_reads_are_downloaded_and_passed_on(page, server):
    page.goto("/#/new/filter?example=1")
    press(page, "Run job")
    job = server.job({"id": reaches(page, "Succeeded")})
    assert hashlib.sha256(download(page, "Download sample_R2.fq.gz")).hexdigest() == job["outputs"][1]["sha256"]
    press(page, "Use in a new job", "link")
    press(page, KINDS["kmers"].purpose, "link")
    press(page, "Run job")
    assert server.job({"id": reaches(page, "Succeeded")})["summary"]["records"] == job["summary"]["reads_kept"]

    inputs = {role: [file["id"] for file in files] for role, files in job["inputs"].items()}
    sheet = server.upload(b"sample,fastq_1,fastq_2\nS,sample_R1.fq,sample_R2.fq\n", "sheet.csv")["id"]
    body = {"kind": "filter", "sample_sheet": sheet, "files": inputs.pop("reads"), "inputs": inputs}
    page.goto(f"/#/batches/{server.post('/v1/batches', json=body).json()['id']}")
    press(page, "Use in a new batch", "link")
    press(page, KINDS["kmers"].purpose, "link")
    press(page, "Run batch")
    reaches(page, "Succeeded")
    assert json.loads(download(page, "JSON"))[0]["records"] == job["summary"]["reads_kept"]
