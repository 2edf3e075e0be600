"""Each page's shell commands, run in order as a reader would, and held against the output that it shows."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import ROOT, Server
from tests.support.lims import write_run

NOT_RUN = (
    # They install things, or run these tests.
    "scripts/run",
    "scripts/test",
    "source .venv/bin/activate",
    "apt-get install ",
    "pip install ",
    # They need Docker, or several hosts.
    'echo "REDIS_PASSWORD=',
    "docker compose ",
    "export SEQWARP_REDIS_URL=",
    "seqwarp doctor ",
    "seqwarp api ",
    "seqwarp worker ",
    # They take minutes.
    "DATA=/usr/share/doc/",
    "python -m benchmarks",
    # All pages share a server that has these settings.
    "SEQWARP_IMPORT_DIRS=/mnt/runs SEQWARP_WEBHOOK_ALLOW=127.0.0.1 seqwarp serve",
)
"""How the commands begin that are left out."""
PROGRAMS = "curl", "jq", "samtools"
AWAITED = {
    "lims.md": "until table=$(compgen -G '????????????????????????.csv'); do sleep 0.1; done; grep -q succeeded $table"
}
"""What must come of a page's commands after they have returned: here, the receiver's table."""

_BLOCK = re.compile(r"^```sh\n(.*?)^```\n(?:\n```\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
_END = "end of block"


def blocks(page):
    """The lines of each, and the output that is shown right under it, if any is."""
    return [(text.replace("\\\n", "").splitlines(), shown) for text, shown in _BLOCK.findall(page.read_text())]


def script(page):
    kept = ([line for line in lines if not line.startswith(NOT_RUN)] for lines, _ in blocks(page))
    return "".join("\n".join([*lines, f"echo {_END}\n"]) for lines in kept)


EVERY_PAGE = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in EVERY_PAGE if script(page).replace(f"echo {_END}", "").strip()]


def lacking(page):
    return [name for name in PROGRAMS if re.search(rf"\b{name}\b", script(page)) and not shutil.which(name)]


def furnish(folder, runs):
    """With the files that the pages suppose a reader to have."""
    (folder / "examples").symlink_to(ROOT / "examples")
    shutil.copy(runs / "panel.fa", folder)
    for reads in ("fastq", "fastq_pass/barcode01"):
        (folder / reads).mkdir(parents=True)
        shutil.copy(ROOT / "examples/reads.fq.gz", folder / reads)
    (folder / "samples.csv").write_text("sample,fastq_1\nliver,reads.fq.gz\n")
    (folder / ".curlrc").write_text('fail-with-body\nnoproxy = "*"\n')


def follow(page, server, runs, folder):
    furnish(folder, runs)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        receiver_port = probe.getsockname()[1]
    places = {
        "localhost:8000": server.base_url.netloc.decode(),
        "~/.local/share/seqwarp": str(server.settings.data_dir),
        "/mnt/runs": str(runs),
        "9000": str(receiver_port),
    }
    text = re.sub("|".join(map(re.escape, places)), lambda place: places[place[0]], script(page))
    prelude = 'set -euo pipefail; python() { "$PYTHON" "$@"; }; seqwarp() { python -m app "$@"; }'
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SEQWARP_")} | {
        "PYTHON": sys.executable,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        "SEQWARP_URL": str(server.base_url),
        "SEQWARP_DATA_DIR": str(server.settings.data_dir),
        "CURL_HOME": str(folder),
        "NO_PROXY": "*",
        "KEY": server.settings.api_key_path.read_text().strip(),
        "ID": server.submit()["id"],
    }
    command = ["bash", "-c", "\n".join([prelude, text, AWAITED.get(page.name, "")])]
    # Files, since what a page leaves running in the background would hold a pipe open.
    with Path(folder, "stdout").open("w+") as stdout, Path(folder, "stderr").open("w+") as stderr:
        shell = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=stdout, stderr=stderr, start_new_session=True
        )
        try:
            shell.wait(PATIENCE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    return shell.returncode, (folder / "stdout").read_text(), (folder / "stderr").read_text()


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = write_run(tmp_path_factory.mktemp("runs") / "run-7", 2).parent
    fits_the_runs_reads = ">short\nACGTTGCA\n"
    (folder / "panel.fa").write_text((ROOT / "examples/signatures.fa").read_text() + fits_the_runs_reads)
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, one_worker, runs):
    settings = one_worker | {"SEQWARP_IMPORT_DIRS": str(runs), "SEQWARP_WEBHOOK_ALLOW": "127.0.0.1"}
    with Server(tmp_path_factory.mktemp("data"), **settings) as server:
        yield server


@pytest.fixture(scope="module")
def followed(tmp_path_factory, server, runs):
    with ThreadPoolExecutor(3) as pool:
        pages = (page for page in PAGES if not lacking(page))
        return {page: pool.submit(follow, page, server, runs, tmp_path_factory.mktemp(page.stem)) for page in pages}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_s_commands_work_and_print_what_it_shows(page, followed):
    if lacking(page):
        pytest.skip(f"needs {', '.join(lacking(page))}")
    status, stdout, stderr = followed[page].result()
    assert status == 0, stdout[-1000:] + stderr
    for (_, shown), printed in zip(blocks(page), stdout.split(f"{_END}\n")[:-1], strict=True):
        if shown:
            assert [*map(str.split, printed.splitlines())] == [*map(str.split, shown.splitlines())]


def test_every_job_that_the_pages_submit_succeeds(server, followed):
    jobs = server.items("jobs")
    assert {server.job(job, PATIENCE)["status"] for job in jobs} == {"succeeded"}


def test_each_command_that_is_left_out_is_still_shown():
    lines = [line for page in EVERY_PAGE for lines, _ in blocks(page) for line in lines]
    assert [start for start in NOT_RUN if not any(line.startswith(start) for line in lines)] == []


def test_every_link_between_pages_leads_somewhere():
    def leads(page, name, anchor):
        target = page.parent / name if name else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        return anchor in anchors if anchor else target.exists()

    links = [
        (page, *link)
        for page in [*EVERY_PAGE, ROOT / "CONTRIBUTING.md"]
        for link in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text())
    ]
    assert links and [link for link in links if not leads(*link)] == []
