"""Through nginx with TLS: at its defaults, with tighter limits, and with the configuration that is shipped."""

import hashlib
import json
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

from app.api.http.server import Server as HttpServer
from benchmarks.cluster import until
from tests.cli.test_submit import breaking_proxy
from tests.support.browser import chromium, expect, rows
from tests.support.harness import READS, Server
from tests.support.nginx import SHIPPED, bare, nginx
from workers.runtime.jobs.lifecycle import Lifecycle

MIB = 2**20
SITES = {
    "defaults": bare(),
    "strict": bare("client_max_body_size 300k;"),
    "choked": bare("client_max_body_size 1k;"),
    "host passed": bare("proxy_set_header Host $http_host;"),
    "shipped": SHIPPED,
}
SEEDS = count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), CUDA_VISIBLE_DEVICES="none") as server:
        server.idle_workers()
        yield server


@pytest.fixture
def proxy(request, server, tmp_path):
    with nginx(tmp_path / "nginx", SITES[getattr(request, "param", "defaults")], server.base_url.port) as proxy:
        yield proxy


@pytest.fixture
def client(seqwarp, server, proxy):
    seqwarp.env |= {
        "SEQWARP_URL": proxy.base_url,
        "SEQWARP_DATA_DIR": str(server.settings.data_dir),
        "SSL_CERT_FILE": str(proxy.authority),
    }
    return seqwarp


def bases(size):
    """New ones each time, so that no earlier upload can stand in for them."""
    return random.Random(next(SEEDS)).randbytes(size).translate(b"ACGT" * 64)


def is_stored(server, content):
    return hashlib.sha256(content).hexdigest() in [file["sha256"] for file in server.get("/v1/files").json()["items"]]


@pytest.mark.parametrize("proxy", ["defaults", "strict", "shipped"], indirect=True)
def test_submit_sends_files_and_pipes_of_any_size(client, server, tmp_path):
    files, piped = (
        {"large.txt": bases(12 * MIB + 1), "mate.txt": bases(3 * MIB), "small.txt": bases(MIB - 1)},
        bases(2 * MIB),
    )
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    ran = client(f"submit kmers --reads {' '.join(files)} - --k 3 --summary summary.json", stdin=piped)
    contents = [*files.values(), piped]
    assert "resuming" not in ran.stderr
    assert json.loads((tmp_path / "summary.json").read_text())["bases"] == sum(map(len, contents))
    assert all(is_stored(server, content) for content in contents)


@pytest.mark.parametrize("proxy", ["defaults", "shipped"], indirect=True)
def test_a_later_run_keeps_what_arrived(client, server, proxy, tmp_path):
    content, job = bases(22 * MIB), "submit kmers --reads large.txt --k 3"
    (tmp_path / "large.txt").write_bytes(content)
    after = 20 * MIB  # of which refused pieces may take 14
    with breaking_proxy(proxy._replace(base_url=httpx.URL(proxy.base_url)), after) as (relay, _):
        client.env["SEQWARP_URL"] = relay.replace("http:", "https:")
        with client.start(job) as process:
            assert b"resuming" in process.stderr.readline()
            process.kill()
        draft = max((server.settings.data_dir / "partial").iterdir(), key=lambda path: path.stat().st_mtime)
        offset = server.head(f"/v1/uploads/{draft.name}", headers={"Tus-Resumable": "1.0.0"}).headers["Upload-Offset"]
        assert int(offset) > 3 * MIB
        client(job)
    assert sum(length for status, length in proxy.pieces() if status == 204) <= len(content)
    assert server.get(f"/v1/files/{draft.name}").json()["sha256"] == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("proxy", ["choked"], indirect=True)
def test_a_proxy_that_takes_next_to_nothing_is_named(client):
    assert "raise client_max_body_size" in client("submit kmers --reads genome.fa", status=1).stderr


def test_an_unknown_authority_is_not_trusted(client):
    del client.env["SSL_CERT_FILE"]
    assert "name its file in SSL_CERT_FILE" in client("submit kmers --reads genome.fa", status=1).stderr


@pytest.mark.parametrize("proxy", ["defaults", "host passed", "shipped"], indirect=True)
def test_no_answer_leads_away_from_the_proxy(server, proxy):
    with proxy.client(server.headers) as http:
        for path, target in ("/v1/jobs/?limit=1", "/v1/jobs?limit=1"), ("/docs/", "/docs"), ("/static", "/static/"):
            assert http.get(path).next_request.url == proxy.base_url + target
        created = [
            http.post("/v1/files", content=READS),
            http.post("/v1/uploads", headers={"Tus-Resumable": "1.0.0", "Upload-Length": "0"}),
            http.post("/v1/jobs/kmers", files={"reads": READS}),
        ]
        assert all(answer.headers["Location"].startswith("/v1/") for answer in created)


@pytest.mark.parametrize("proxy", ["shipped"], indirect=True)
def test_the_shipped_configuration_takes_a_large_file_in_one_request(server, proxy):
    with proxy.client(server.headers) as http:
        assert http.post("/v1/files", content=(content := bases(3 * MIB))).status_code == 201
    assert is_stored(server, content)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.mark.browser
@pytest.mark.parametrize("proxy", ["defaults", "strict", "shipped"], indirect=True)
def test_the_dashboard_signs_in_and_uploads(browser, server, proxy, tmp_path):
    (tmp_path / "large.txt").write_bytes(content := bases(5 * MIB + 1))
    with browser.new_context(base_url=proxy.base_url, ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto("/#/files")
        page.get_by_label("API key").fill(server.settings.api_key_path.read_text())
        page.keyboard.press("Enter")
        page.locator("input[type=file]").set_input_files(tmp_path / "large.txt")
        expect(rows(page).filter(has_text=hashlib.sha256(content).hexdigest()[:12])).to_contain_text("large.txt")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]


CUT_SECONDS = 2


@pytest.fixture
def impatient(settings, monkeypatch, tmp_path_factory):
    """A client of an API with no workers, through an nginx whose minute is short, as is the API's silence."""
    monkeypatch.setattr("app.api.http.proxies.SILENT_SECONDS", 0.2)
    monkeypatch.setattr("fastapi.routing._PING_INTERVAL", 0.2)
    api, site = HttpServer(Lifecycle(settings), offer_link=False), bare(f"proxy_read_timeout {CUT_SECONDS};")
    key = {"Authorization": f"Bearer {settings.api_key_path.read_text().strip()}"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, thread = listener.getsockname()[1], threading.Thread(target=api.run, args=([listener],))
        thread.start()
        try:
            until(lambda: api.started)
            with nginx(tmp_path_factory.mktemp("nginx"), site, port) as proxy, proxy.client(key) as http:
                yield http
        finally:
            api.should_exit = True
            thread.join()


def test_waits_and_events_outlive_the_cut(impatient):
    def submit(wait):
        return impatient.post("/v1/jobs/kmers", params={"wait": wait}, files={"reads": READS})

    followed, doomed, seconds = submit(0).headers["Location"], submit(0).headers["Location"], CUT_SECONDS + 1
    sheet = [("sample_sheet", ("s.csv", "sample,fastq_1\na,a.fq\n")), ("files", ("a.fq", READS))]
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(impatient.get, path) for path in (f"{followed}?wait=600", f"{doomed}?wait=600")]
        events = pool.submit(impatient.get, f"{followed}/events")
        batch = pool.submit(impatient.post, f"/v1/batches?wait={seconds}", data={"kind": "kmers"}, files=sheet)
        start, submitted = time.monotonic(), submit(seconds)
        assert time.monotonic() - start > CUT_SECONDS
        impatient.post(f"{followed}/cancel")
        impatient.delete(doomed)
    for answer in submitted, batch.result():
        assert answer.status_code == 202
        assert answer.headers["Location"].endswith(answer.json()["id"])
    assert submitted.json()["status"] == "queued"
    assert [wait.result().json()["status"] for wait in waits] == ["cancelled", "queued"]
    assert '"cancelled"' in events.result().text


@pytest.mark.parametrize("query", ["wait=600&wait=600", "wait=86401", "wait=nan", "wait=600&k=3"])
def test_a_long_wait_is_checked_like_any_other(server, query):
    assert server.get(f"/v1/jobs/{server.submit()['id']}?{query}").status_code == 422
