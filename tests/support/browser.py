"""Chromium, and the few moves that tests make in the dashboard."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import key_in
from workers.engine.kinds.synthetic import fasta

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
WAIT_MILLISECONDS = PATIENCE * 100
expect.set_options(timeout=WAIT_MILLISECONDS)

_OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def chromium():
    """Without its windows' tabs and bars, which take most of a short test's time."""
    program = shutil.which("chromium-headless-shell") or pytest.skip("needs chromium-headless-shell")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=_OFFLINE.split())


@contextmanager
def watched_page(browser, server):
    """Any script error, alert, breach of the content security policy or request to another host fails the test."""
    origin, faults = str(server.base_url), []
    with browser.new_context(base_url=origin) as context:
        context.set_default_timeout(WAIT_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.on("dialog", lambda box: (box.type == "beforeunload" or faults.append(box.message), box.accept()))
        yield page
    assert faults == []


def press(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def sign_in(page, headers):
    page.get_by_label("API key").fill(key_in(headers))
    page.keyboard.press("Enter")
    expect(page.locator(".sidebar")).to_be_visible()


@contextmanager
def held_uploads(page):
    """No upload's bytes get through until the block ends."""
    held = []
    page.route(
        "**/v1/uploads/*", lambda route: held.append(route) if route.request.method == "PATCH" else route.fallback()
    )
    yield held
    page.unroute("**/v1/uploads/*")  # which lets them go


def add_files(page, role, files):
    """`files` are texts by name."""
    picked = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.locator(f"input[type=file][name={role}]").set_input_files(picked)


def drop(page, name, text):
    """On the first drop zone. Every file has the same date."""
    carry = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name, { lastModified: 1 }));
        return transfer;
    }"""
    page.locator(".drop-zone").first.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(carry, [name, text])})


def reaches(page, status):
    """The id of the job or batch whose page shows this status."""
    expect(page.locator("main").get_by_role("status")).to_have_text(status)
    return re.search("[0-9a-f]{24}", page.url)[0]


def download(page, name):
    with page.expect_download() as started:
        press(page, name, "link")
    return Path(started.value.path()).read_bytes()


def rows(page):
    return page.locator("tbody tr")


def picture(page):
    """Once it has been drawn."""
    image = page.locator("figure[aria-busy=false] img")
    expect(image).to_be_visible()
    return image


def show_job(page, server, kind, files, **params):
    """Run it, and open its page. For each role, `files` has a text, or texts by name."""
    named = {role: own if isinstance(own, dict) else {f"{role}.fa": own} for role, own in files.items()}
    parts = [(role, each) for role, own in named.items() for each in own.items()]
    job = server.post(f"/v1/jobs/{kind}?wait={PATIENCE}", files=parts, data=params).json()
    assert job["status"] == "succeeded", job
    page.goto(f"/#/jobs/{job['id']}")
    reaches(page, "Succeeded")
    return job


def show_alignments(page, server, kind, queries, targets, **params):
    files = {"queries": {"q.fa": fasta(queries)}, "targets": {"t.fa": fasta(targets)}}
    return show_job(page, server, kind, files, keep_letters=True, **params)


def figures(page):
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".alignment")).to_be_visible()
    return dict(zip(*(dialog.locator(tag).all_text_contents() for tag in ("dt", "dd")), strict=True))
