"""Signing in to the dashboard, and out."""

import re

import pytest

from tests.support.browser import expect, press, reaches, watched_page
from tests.support.harness import key_in

pytestmark = pytest.mark.browser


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
