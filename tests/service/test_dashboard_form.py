"""The form keeps the user's work, and says what it makes of it."""

import json
import re
import subprocess

import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.browser import add_files, drop, expect, held_uploads, press, reaches, sign_in
from tests.support.harness import READS, key_in

pytestmark = pytest.mark.browser

PRIMERS = "515F\tGTGYCAGCMGCCGCGGTAA\n806R\tGGACTACNVGGGTWTCTAAT\n"
SAMPLE = ">s\nTTGTGCCAGCAGCCGCGGTAATT\n"


def paste(page, text):
    press(page, "Paste signatures")
    page.get_by_role("dialog").get_by_role("textbox").fill(text)
    press(page, "Add")


def test_a_form_outlives_back_a_reload_another_page_and_its_session(page, server, new_key):
    def is_as_left():
        expect(page.locator(".files .stored .name")).to_have_text(["s.fa", "pasted-signatures.fa"])
        expect(page.get_by_label("Mismatches")).to_have_value("2")
        expect(page.get_by_label("Strand")).to_have_value("forward")
        expect(page.get_by_label("Name", exact=True)).to_have_value("Secret")

    page.goto("/#/new/match")
    add_files(page, "samples", {"s.fa": SAMPLE})
    paste(page, PRIMERS)
    page.get_by_label("Mismatches").fill("2")
    page.get_by_text("Advanced settings").click()
    page.get_by_label("Strand").select_option("forward")
    page.get_by_label("Name", exact=True).fill("Secret")
    is_as_left()
    page.reload()
    is_as_left()
    press(page, "Files", "link")
    expect(page.get_by_role("heading", name="Files")).to_be_visible()
    page.go_back()
    is_as_left()

    page.context.clear_cookies()
    # The form's own check of its settings may be the first to find the session gone, and then there is no button.
    page.evaluate("document.querySelector('form.submission')?.requestSubmit()")
    sign_in(page, new_key())
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    expect(page.locator(".files li")).to_have_count(0)
    press(page, "Sign out")
    sign_in(page, server.headers)
    is_as_left()

    press(page.locator(".sidebar"), "New job", "link")
    page.get_by_role("link", name="Secret · s.fa and 1 more file").click()
    press(page, "Run job")
    assert server.job({"id": reaches(page, "Succeeded")})["params"]["mismatches"] == 2
    page.go_back()
    is_as_left()
    page.goto("/#/new/match")
    expect(page.locator(".files li")).to_have_count(0)


def test_a_draft_goes_on_starting_over_and_on_signing_out(page, server):
    page.goto("/#/new-batch/kmers")
    add_files(page, "sample_sheet", {"sheet.csv": "sample,fastq_1\nA1,a.fq\nA2,b.fq\n"})
    expect(page.locator(".files .stored")).to_have_count(1)
    page.reload()
    expect(page.locator(".understood")).to_have_text("2 samples: A1; A2")
    press(page, "Start over")
    press(page, "Clear the form")
    expect(page.get_by_role("button", name="Start over")).to_be_hidden()
    page.get_by_label("Name", exact=True).fill("Secret")
    page.reload()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Secret")
    expect(page.locator(".files li")).to_have_count(0)
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    assert "Secret" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_an_upload_stays_in_its_form_and_is_asked_for_after_a_reload(page, server):
    page.goto("/#/new/kmers")
    with held_uploads(page) as held:
        drop(page, "big.fq", READS.decode())
        until(lambda: page.wait_for_timeout(20) or held)
        press(page, "Pool", "link")
        expect(page.get_by_role("heading", name="Pool")).to_be_visible()
        page.go_back()
        expect(page.get_by_role("progressbar", name="Uploading big.fq")).to_be_visible()
        held.pop().fulfill(status=503, json={"detail": "stopping"})
        page.reload()
    expect(page.locator(".files .failed")).to_contain_text("Add it again")
    press(page, "Run job")
    expect(page.get_by_label("Browse for reads")).to_have_accessible_description(re.compile("^Remove the file"))
    drop(page, "big.fq", READS.decode())
    press(page, "Run job")
    assert len(server.job({"id": reaches(page, "Succeeded")})["inputs"]["reads"]) == 1
    assert server.items("uploads") == []


def test_pasted_text_is_kept_read_and_edited(page, server):
    page.goto("/#/new/match")
    add_files(page, "samples", {"s.fa": SAMPLE})
    press(page, "Paste signatures")
    text = page.get_by_role("dialog").get_by_role("textbox")
    text.fill(">515F\nGTGYCAGC?GCCGCGGTAA\n")
    expect(page.get_by_role("dialog").locator(".bad")).to_contain_text("Line 2: ")
    page.reload()
    press(page, "Paste signatures")
    expect(text).to_have_value(">515F\nGTGYCAGC?GCCGCGGTAA\n")
    press(page, "Add")
    paste(page, ">other\nCCCCCCCCCCCC\n")
    expect(page.locator(".files .stored")).to_have_count(3)
    page.reload()
    press(page, "Edit pasted-signatures.fa")
    expect(text).to_have_value(re.compile(r"C\?G"))
    text.fill(PRIMERS)
    press(page, "Save")
    expect(page.locator(".understood").nth(1)).to_have_text("2 signatures (a table): 515F, 19 bases; 806R, 20 bases")
    press(page, "Run job")
    job = server.job({"id": reaches(page, "Succeeded")})
    assert [file["name"] for file in job["inputs"]["signatures"]] == ["pasted-signatures.fa", "pasted-signatures-2.fa"]
    assert [row["signature"] for row in server.result(job, format="json").json()] == ["515F"]


def test_each_file_says_what_it_holds_before_it_has_arrived(page):
    page.goto("/#/new/kmers")
    with held_uploads(page):
        files = {"big.fq": READS.decode() * 25_000, "protein.fa": ">p\nMKLEEF\n", "aligned.fa": ">a\nAC--GT\n"}
        add_files(page, "reads", files)
        said = [re.compile(r"^At least 18,\d{3} reads \(FASTQ\): r1, 10 bases…"), "Line 2: ", "Line 2: "]
        expect(page.locator(".understood")).to_contain_text(said)
        page.get_by_text("Advanced settings").click()
        page.get_by_label("Gaps").select_option("drop")
        expect(page.locator(".understood").last).to_have_text("1 sequence (FASTA): a, 4 bases")
        expect(page.locator(".files .stored")).to_have_count(0)


def test_a_question_opens_its_form_and_values_are_checked_as_they_are_typed(page):
    page.goto("/#/new")
    press(page, "What would my primers amplify?", "link")
    length = page.get_by_label("Max amplicon")
    expect(length).to_have_value("3000")
    length.fill("2 kb")
    expect(length).to_have_accessible_description(re.compile("^Type a whole number from 1 to 1000000"))
    expect(length).to_be_focused()
    length.fill("2,000")
    page.get_by_label("Report").select_option("first")
    said = page.get_by_role("alert").filter(has_text="would hide")
    expect(said).to_contain_text("“Report” set to first would hide amplicons, so “Max amplicon” needs")
    expect(length).to_have_attribute("aria-invalid", "false")
    page.get_by_label("Report").select_option("all")
    expect(said).to_have_count(0)


def test_any_role_takes_a_reference(page, server):
    for name, texts in ("isolates", [SAMPLE, ">t\nACGT\n"]), ("primers", [PRIMERS]):
        files = [server.upload(text.encode(), f"{name}{n}")["id"] for n, text in enumerate(texts)]
        reference = {"name": name, "version": "1", "description": f"Our {name}", "files": files}
        server.post("/v1/references", json=reference).raise_for_status()
    page.goto("/#/new/match")
    for role, name in ("samples", "isolates"), ("signatures", "primers"):
        press(page, f"Reference as {role}")
        page.get_by_label(f"{name}@1").check()
        press(page, "Add")
    expect(page.locator(".files li")).to_have_count(2)
    page.reload()
    expect(page.locator(".understood")).to_contain_text(["Our isolates · 2 files", "515F, 19 bases"])
    expect(page.locator(".copyable code")).to_contain_text("signatures=primers@1")
    for _ in range(2):
        press(page, "Run job")
        job = server.job({"id": reaches(page, "Succeeded")})
        assert job["references"] == {"samples": ["isolates@1"], "signatures": ["primers@1"]}
        press(page, "Run again", "link")
        expect(page.locator(".files .name")).to_have_text(["isolates@1", "primers@1"])
    assert len(server.get("/v1/jobs?search=PRIMERS@1").json()["items"]) == 2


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
