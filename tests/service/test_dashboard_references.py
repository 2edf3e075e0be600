"""The pages for named references."""

import secrets

import pytest

from tests.support.browser import add_files, download, expect, press, rows
from tests.support.harness import READS, key_in
from tests.support.lims import operator

pytestmark = pytest.mark.browser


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
