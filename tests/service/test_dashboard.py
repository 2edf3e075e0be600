"""The dashboard in a real browser, against the real service."""

import hashlib
import io
import json
import re
import subprocess
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest
from PIL import Image

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.browser import (
    add_files,
    download,
    drop,
    expect,
    picture,
    press,
    reaches,
    rows,
    watched_page,
)
from tests.support.harness import READS, key_in
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta, reverse_complement

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
UNBROKEN_MARKUP = "<img/src=x/onerror=alert(1)>"
"""A record's name ends at a blank, so only this form reaches a result whole."""


def open_job(page, server, kind, files, **params):
    parts = [(role, (f"{role}.fa", text)) for role, text in files.items()]
    job = server.post(f"/v1/jobs/{kind}?wait={PATIENCE}", files=parts, data=params).json()
    page.goto(f"/#/jobs/{job['id']}")
    reaches(page, "Succeeded")
    return job


def region(page):
    return parse_qs(urlsplit(picture(page).get_attribute("src")).query).get("region", [None])[0]


def test_the_printed_link_signs_in_once(browser, stranger, server):
    link = re.search(r"\S+#sign-in=\S+", server.process.stdout.readline())[0]
    stranger.goto(link)
    expect(stranger.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    assert "sign-in" not in stranger.url
    with watched_page(browser, server) as second:
        second.goto(link)
        expect(second.get_by_role("alert")).to_contain_text("has been used")


def test_a_live_page_notices_that_its_session_has_ended(page):
    page.goto("/#/jobs")
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.context.clear_cookies()
    expect(page.get_by_label("API key")).to_be_focused()


def test_an_ended_session_can_be_left(page):
    page.goto("/#/new")  # A live page would leave by itself, and might do so before the click.
    expect(page.get_by_role("heading", name="New job")).to_be_visible()
    page.context.clear_cookies()
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_key_signs_in_to_the_page_that_was_shared(stranger, server, new_key):
    job, addresses = server.submit(), []
    reader = key_in(new_key(server.get("/v1/session").json()["project"], "read"))
    stranger.on("request", lambda request: addresses.append(request.url))
    stranger.goto(f"/#/jobs/{job['id']}")
    stranger.get_by_label("API key").fill("wrong")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("alert")).to_contain_text("not valid")
    stranger.get_by_label("API key").fill(f" {reader} ")
    stranger.keyboard.press("Enter")
    assert reaches(stranger, "Succeeded") == job["id"]
    expect(stranger.get_by_role("button", name="Delete")).to_have_count(0)
    assert reader not in "".join([*addresses, stranger.evaluate("JSON.stringify(localStorage) + document.cookie")])
    stranger.goto("/#/new/kmers")
    expect(stranger.get_by_role("heading", name="This key may only read")).to_be_visible()
    press(stranger, "Sign out")
    expect(stranger.get_by_label("API key")).to_be_visible()
    assert stranger.request.get("/v1/jobs").status == 401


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


def test_an_optional_role_and_an_unset_switch_may_stay_so(page, server):
    page.goto("/#/new/kmers?example=1")
    press(page, "Remove assembly.fa")
    press(page, "Run job")
    assert list(server.job({"id": reaches(page, "Succeeded")})["inputs"]) == ["reads"]
    expect(page.get_by_role("button", name="Top")).to_be_visible()
    expect(page.get_by_role("button", name="Copies")).to_have_count(0)

    page.goto("/#/new/match?example=1")
    for name, value in ("Mismatches", "0"), ("Edits", "2"), ("Max amplicon", "500"):
        page.get_by_label(name, exact=True).fill(value)
    press(page, "Run job")
    params = server.job({"id": reaches(page, "Succeeded")})["params"]
    assert (params["edits"], params["max_amplicon"], params["circular"]) == (2, 500, None)
    expect(page.get_by_role("button", name="Amplicons")).to_be_visible()


def test_an_example_is_stored_once(page):
    for _ in range(2):
        page.goto("/#/new/compare?example=1")
        expect(page.locator(".files .stored")).to_have_count(2)
        page.goto("/#/files")
        expect(rows(page)).to_have_count(2)


def test_files_are_dropped_pasted_and_reused_and_curl_does_the_same(page, server, tmp_path):
    name, text = 'it\'s; "a,b".fa', ">a\nTTACGTTT\n"
    (tmp_path / name).write_text(text)
    server.upload(b">b\nACGA\n", "stored.fa")
    page.goto("/#/new/match")
    drop(page, name, text)
    press(page, "Reuse samples")
    page.get_by_label("stored.fa").check()
    press(page, "Add")
    press(page, "Paste signatures")
    page.keyboard.insert_text(">probe\nACGT\n")
    press(page, "Add")
    page.get_by_label("Mismatches").fill("1")
    page.get_by_label("Name", exact=True).fill("@Ann's $HOME")
    expect(page.locator(".files .stored")).to_have_count(3)
    command = page.locator(".copyable code").text_content()
    press(page, "Run job")
    job = server.job({"id": reaches(page, "Succeeded")})
    assert job["summary"]["samples_matched"] == 2

    shell = f"KEY={key_in(server.headers)}; {command} --noproxy '*'"
    twin = json.loads(subprocess.run(shell, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert (twin["params"], twin["metadata"]) == (job["params"], {"name": "@Ann's $HOME"})
    assert twin["inputs"]["samples"][0]["name"] == name
    assert server.result(server.job(twin, PATIENCE)).text == server.result(job).text


def test_errors_stand_beside_their_fields_and_a_bad_file_is_explained(page):
    page.goto("/#/new/kmers")
    press(page, "Run job")
    expect(page.get_by_label("Browse for reads")).to_have_accessible_description(re.compile("^Add a file"))
    add_files(page, "reads", {"cut.fq": "@r\nACGT\n+\nII\n"})
    page.get_by_text("Advanced settings").click()
    page.get_by_label("Min quality").fill("high")
    page.get_by_text("Advanced settings").click()
    press(page, "Run job")
    expect(page.get_by_label("Min quality")).to_be_focused()
    expect(page.get_by_label("Min quality")).to_have_accessible_description(re.compile("^Type a whole number from 0"))
    page.get_by_label("Min quality").fill("20")
    page.keyboard.press("Enter")
    reaches(page, "Failed")
    expect(page.get_by_role("alert")).to_contain_text("cut.fq, line 4")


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


def test_a_form_does_not_wait_to_complain_and_is_heard_from_another_page(page, server):
    held = []
    page.route("**/v1/uploads/*", lambda route: held.append(route))
    page.goto("/#/new/match")
    add_files(page, "samples", {"a.fa": "ACGT"})
    press(page, "Run job")
    expect(page.get_by_label("Browse for signatures")).to_be_focused()
    add_files(page, "signatures", {"b.fa": "ACGT"})
    page.get_by_text("Advanced settings").click()
    page.get_by_label("Device").select_option("gpu" if server.workers()[0]["queue"] == "cpu" else "cpu")
    press(page, "Run job")
    press(page, "Pool", "link")
    until(lambda: page.wait_for_timeout(20) or len(held) == 2)
    for route in held:
        route.continue_()
    expect(page.get_by_role("dialog", name="Your job did not start")).to_contain_text("no such worker")


def test_an_upload_goes_on_after_a_lost_connection_and_a_reload(page, server, tmp_path):
    content, offsets = READS * 100, []
    (tmp_path / "reads.fq").write_bytes(content)

    def unreliable(route):
        """The first two tries break off after 1,000 bytes, the third hangs, and the fourth gets through."""
        if route.request.method == "PATCH":
            offsets.append(offset := int(route.request.headers["upload-offset"]))
        if route.request.method != "PATCH" or len(offsets) == 4:
            route.continue_()
        elif len(offsets) <= 2:
            route.fetch(post_data=content[offset : offset + 1000])
            route.abort() if offset else route.fulfill(status=500, body="as from a server that is stopping")

    page.route("**/v1/uploads/*", unreliable)
    page.goto("/#/files")
    page.locator("input[type=file]").set_input_files(tmp_path / "reads.fq")
    until(lambda: page.wait_for_timeout(20) or len(offsets) == 3)
    page.reload()
    page.locator("input[type=file]").set_input_files(tmp_path / "reads.fq")
    expect(rows(page)).to_contain_text(["SHA-256"])
    assert offsets == [0, 1000, 2000, 2000]
    assert [file["sha256"] for file in server.get("/v1/files").json()["items"]] == [hashlib.sha256(content).hexdigest()]


def test_a_file_that_only_looks_the_same_does_not_resume_an_upload(page):
    page.goto("/#/files")
    page.route(
        "**/v1/uploads/*",
        lambda route: (route.fetch(post_data=b"AA"), route.fulfill(status=507, json={"detail": "full"})),
    )
    drop(page, "r", "AAAA")
    expect(page.locator(".files .failed")).to_be_visible()
    page.unroute_all()
    drop(page, "r", "CCCC")
    expect(rows(page)).to_contain_text([hashlib.sha256(b"CCCC").hexdigest()[:12]])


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


def test_an_operator_drains_and_resumes_a_worker(stranger, server, new_key):
    stranger.request.post("/v1/session", data={"key": key_in(new_key("default"))})
    stranger.goto("/#/pool")
    press(stranger, "Drain")
    expect(stranger.get_by_text("Drained")).to_be_visible()
    press(stranger, "Resume")
    expect(stranger.get_by_text("Idle")).to_be_visible()


def test_a_table_pages_and_its_place_can_be_shared(page, server):
    job = open_job(page, server, "kmers", {"reads": Synthetic(1).dna(1100)}, keep_kmers=True)
    kmers = [row["kmer"] for row in server.result(job, table="kmers", format="json").json()]
    page.get_by_role("toolbar", name="Tables").get_by_role("button", name="Kmers").click()
    press(page, "Last page")
    expect(rows(page)).to_contain_text(kmers[1050:])
    page.get_by_label("First row").fill("501")
    page.keyboard.press("Enter")
    page.reload()
    expect(rows(page)).to_contain_text(kmers[500:525])


def test_small_numbers_are_not_shown_as_zero(page, server):
    def with_evalues(route):
        [hit] = (response := route.fetch()).json()
        route.fulfill(response=response, json=[hit | {"evalue": evalue} for evalue in evalues])

    evalues = 0.0023, 4.5
    page.route("**/result?*", with_evalues)
    open_job(page, server, "search", dict.fromkeys(["queries", "targets"], Synthetic(1).protein(80)))
    expect(rows(page)).to_contain_text(["2.30e-3", "4.50e+0"])
    evalues = (0.0,)
    press(page, "evalue")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).not_to_contain_text("0.0000")
    percents = "import('/static/js/core/text.js').then(({ percent }) => [0, 0.0003, 0.9999, 1].map(percent))"
    assert page.evaluate(percents) == ["0%", "<0.1%", "99.9%", "100%"]


def test_an_alignment_reads_letter_by_letter(page, server):
    left, right = "GATTACAGGCTTAACCGTAGCATGCAAGTC", "TCCGATAGGCTAAGTTCGACCATGTGACTA"
    query = reverse_complement(f"GGGGG{left}{right[:15]}A{right[16:]}GG")
    files = {"queries": fasta({"q": query}), "targets": fasta({"t": f"CCCCCCCCCC{left}AAA{right}CC"})}
    open_job(page, server, "align", files, strand="both", keep_letters=True)
    press(page, "View")
    assert page.locator(".alignment").text_content().splitlines() == [
        f"Query  62 {left}---{right[:15]}A{right[16:]} 3",
        f"          {'|' * 30}   {'|' * 15} {'|' * 14}",
        f"Target 11 {left}AAA{right} 73",
    ]


def test_isolates_get_a_heat_map_and_a_vcf(page):
    draw = Synthetic(2)
    genome = draw.dna(4000)
    page.goto("/#/new/compare")
    add_files(page, "queries", {f"{name}.fa": fasta({name: draw.mutate(genome, 0.004)}) for name in "abc"})
    add_files(page, "targets", {"reference.fa": fasta({"t": genome})})
    page.get_by_label("Report", exact=True).select_option("best")
    page.get_by_label("Keep variants").check()
    press(page, "Run job")
    reaches(page, "Succeeded")
    picture(page)
    assert b"SNPs between 3 genomes" in download(page, "SVG")
    press(rows(page).first, "Plot")
    assert region(page).startswith("t:")
    press(page, "Show all")
    page.get_by_role("button", name="Distances").click()
    expect(rows(page)).to_have_count(3)
    assert download(page, "PHYLIP").startswith(b"3\na.fa")
    page.get_by_role("button", name="Variants").click()
    assert b"FORMAT\ta.fa\tb.fa\tc.fa\nt\t" in download(page, "VCF")


def test_the_dot_plot_zooms(page, server):
    genome = Synthetic(1).dna(4000)
    open_job(page, server, "compare", {"queries": fasta({"q": genome[:2000]}), "targets": fasta({"t": genome})})
    picture(page).scroll_into_view_if_needed()
    box = page.locator(".zoom").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.25, box["y"] + box["height"] * 0.1)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + box["height"] * 0.5)
    page.mouse.up()
    assert [*map(int, re.split("[- ]", zoomed := region(page)))] == pytest.approx([1000, 2000, 1000, 1800], abs=10)
    page.reload()
    assert region(page) == zoomed
    press(page, "Show all")
    assert region(page) is None
    press(page, "Plot")
    assert region(page) == "t:0-2000 q:0-2000"
    page.get_by_label("Region").fill("t nobody")
    page.keyboard.press("Enter")
    press(page.get_by_role("alert").filter(has_text="no query called 'nobody'"), "Start over")
    assert region(page) is None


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
