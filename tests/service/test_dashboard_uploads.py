"""The dashboard's resumable uploads."""

import hashlib

import pytest

from benchmarks.cluster import until
from tests.support.browser import drop, expect, rows
from tests.support.harness import READS

pytestmark = pytest.mark.browser


def test_an_example_is_stored_once(page):
    for _ in range(2):
        page.goto("/#/new/compare?example=1")
        expect(page.locator(".files .stored")).to_have_count(2)
        page.goto("/#/files")
        expect(rows(page)).to_have_count(2)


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
    assert [file["sha256"] for file in server.items("files")] == [hashlib.sha256(content).hexdigest()]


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
