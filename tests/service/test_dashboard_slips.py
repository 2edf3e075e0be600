"""Ordinary slips in the dashboard, none of which may run, file or cancel the wrong thing."""

import json
import subprocess

import pytest

from benchmarks.service import PATIENCE
from tests.support.browser import add_files, expect, held_uploads, press, reaches, rows, sign_in
from tests.support.harness import READS, key_in

pytestmark = pytest.mark.browser


def test_a_batch_hands_on_no_sample_s_labels_and_no_file_that_it_has_replaced(page, server):
    sheet = server.upload(b"sample,fastq_1,patient\nA1,reads.fq,Ann\n", "sheet.csv")["id"]
    body = {"kind": "kmers", "sample_sheet": sheet, "files": [server.upload()["id"]], "metadata": {"name": "Plate"}}
    batch = server.post(f"/v1/batches?wait={PATIENCE}", json=body).json()["id"]
    [sample] = server.items("jobs")
    page.goto(f"/#/new/kmers?from={sample['id']}")
    press(page, "Remove reads.fq")
    add_files(page, "reads", {"bob.fq": READS.decode()})
    press(page, "Run job")
    assert server.job({"id": reaches(page, "Succeeded")})["metadata"] == {}

    page.goto(f"/#/new-batch/kmers?from={batch}")
    page.get_by_label("Name", exact=True).fill("Begun before the repair")
    expect(page.locator(".files li")).to_have_count(2)
    page.goto(f"/#/batches/{batch}")
    server.post(f"/v1/batches/{batch}/repairs", files={"replace": ("reads.fq", READS * 2)}).raise_for_status()
    expect(page.locator(".page-head")).to_contain_text("1 repair")
    reaches(page, "Succeeded")
    press(page.locator(".page-head"), "Run again", "link")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Begun before the repair")
    expect(page.locator(".files li")).to_have_count(0)

    add_files(page, "sample_files", {"right.fq": READS.decode()})
    expect(page.locator(".files .stored")).to_have_count(1)
    page.reload()
    expect(page.locator(".files .name")).to_have_text(["right.fq"])
    press(page, "Start over")
    press(page, "Clear the form")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Plate")
    expect(page.get_by_text("This batch was repaired")).to_be_visible()
    expect(page.locator(".files li")).to_have_count(0)


def test_a_form_shows_all_that_it_takes_over(page, server):
    job = server.submit(min_quality=7, metadata=json.dumps({"sample": "A1", "run": 7, "lanes": [1, 2]}))
    page.goto(f"/#/jobs/{job['id']}")
    press(page, "Run again", "link")
    expect(page.get_by_label("Min quality")).to_be_visible()
    expect(page.get_by_label("Value of sample")).to_have_value("A1")
    press(page, "Remove the label sample")
    press(page, "Add a label")
    page.keyboard.type("site")
    page.get_by_label("Value of the label").fill("north")
    press(page, "Run job")
    assert server.job({"id": reaches(page, "Succeeded")})["metadata"] == {"run": 7, "lanes": [1, 2], "site": "north"}


def test_a_stale_tab_sends_nothing_to_another_project(page, server, new_key):
    other = new_key()
    page.goto("/#/new/kmers")
    expect(page.get_by_role("button", name="Run job")).to_be_visible()
    page.request.post("/v1/session", data={"key": key_in(other)})  # as if this tab had slept through it
    add_files(page, "reads", {"private.fq": READS.decode()})
    expect(page.get_by_role("alert")).to_contain_text("has since signed in to the project")
    assert server.items("files", headers=other) == server.items("uploads", headers=other) == []

    sign_in(page, server.headers)
    expect(page.locator(".files .stored")).to_have_count(1)
    assert [file["name"] for file in server.items("files")] == ["private.fq"]


def test_other_tabs_hear_of_a_change_of_project_at_once(page, server, new_key):
    other = new_key()
    page.goto("/#/new/kmers")
    page.get_by_label("Name", exact=True).fill("Private")
    second = page.context.new_page()
    second.goto("/#/new")
    press(second, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    sign_in(second, other)
    project = server.get("/v1/session", headers=other).json()["project"]
    press(page, f"Go on in {project}")
    expect(page.locator(".who strong")).to_have_text(project)
    expect(page.get_by_label("Name", exact=True)).to_have_value("")


def double_click(page, button, between):
    """With time for the page to change under the pointer, however slow this machine is."""
    button.hover()
    for count in 1, 2:
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        between()


def test_a_double_click_acts_on_one_thing(page, server):
    with server.stalled():
        server.running_job()
        for name in "abc":
            server.submit(wait=0, metadata=json.dumps({"name": name}))
        page.goto("/#/jobs?status=queued")
        left = expect(rows(page).locator(".named a"))
        double_click(
            page,
            rows(page).first.get_by_role("button", name="Cancel"),
            lambda: (left.not_to_have_text(["c", "b", "a"]), rows(page).first.get_by_role("button").hover()),
        )
        page.reload()
        left.to_have_text(["b", "a"])

    page.goto("/#/new/kmers")
    add_files(page, "reads", {"a.fq": "ACGT", "b.fq": "ACGA", "c.fq": "ACGC"})
    expect(page.locator(".files .stored")).to_have_count(3)
    page.get_by_role("button", name="Remove a.fq").dblclick()
    expect(page.locator(".files .name")).to_have_text(["b.fq", "c.fq"])


def test_a_row_that_has_just_moved_under_the_pointer_takes_no_click(page, server):
    with server.stalled():
        server.running_job()
        _, meant = server.submit(wait=0), server.submit(wait=0)
        page.goto("/#/jobs?status=queued")
        expect(rows(page)).to_have_count(2)
        server.post(f"/v1/jobs/{meant['id']}/cancel")
        what_a_click_would_hit = """() => new Promise((resolve) => {
            const look = () => {
                const [button, ...others] = document.querySelectorAll("tbody button");
                if (others.length) return requestAnimationFrame(look);
                const { x, y } = button.getBoundingClientRect();
                resolve(button.contains(document.elementFromPoint(x + 9, y + 9)));
            };
            look();
        })"""
        assert page.evaluate(what_a_click_would_hit) is False
        press(page, "Cancel")
        expect(rows(page)).to_have_count(0)


CHANGES = {
    "remove": lambda page: press(page, "Remove R2.fq"),
    "retype": lambda page: page.get_by_label("K-mer length").fill("2"),
    "begin to add": lambda page: (press(page, "Paste reads"), press(page, "Go back")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_form_that_changes_while_it_waits_for_uploads_does_not_run(page, server, change):
    page.goto("/#/new/kmers")
    add_files(page, "reads", {"R1.fq": READS.decode()})
    expect(page.locator(".files .stored")).to_have_count(1)
    with held_uploads(page):
        add_files(page, "reads", {"R2.fq": READS.decode() * 2})
        press(page, "Run job")
        expect(page.get_by_role("button", name="Runs once uploaded…")).to_be_visible()
        CHANGES[change](page)
        expect(page.get_by_role("alert").filter(has_text="has not started")).to_be_visible()
    expect(page.locator(".files .stored")).to_have_count(1 if change == "remove" else 2)
    press(page, "Run job")
    assert [reaches(page, "Succeeded")] == [job["id"] for job in server.items("jobs")]


def test_the_curl_line_tells_two_files_of_one_name_apart(page, server, tmp_path):
    (tmp_path / "x.fa").write_text(">wrong\nGGGG\n")
    page.goto("/#/new/match")
    with held_uploads(page):
        for role, text in ("samples", ">a\nACGT\n"), ("samples", ">b\nTACGT\n"), ("signatures", ">s\nACG\n"):
            add_files(page, role, {"x.fa": text})
        expect(page.locator(".copyable code")).to_contain_text("signatures=@FOLDER_3/x.fa")
    expect(page.locator(".files .stored")).to_have_count(3)
    shell = f"KEY={key_in(server.headers)}; {page.locator('.copyable code').text_content()} --noproxy '*'"
    job = json.loads(subprocess.run(shell, shell=True, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert {row["sample"] for row in server.result(server.job(job, PATIENCE), format="json").json()} == {"a", "b"}
