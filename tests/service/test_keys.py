"""Keys, roles, sessions and the audit log."""

import httpx
import pytest

from benchmarks.cluster import until
from tests.support.harness import expect
from tests.support.lims import bearer, make_key, operator
from workers.store.access.sessions import LINK_LIFE
from workers.store.errors import SetupError
from workers.store.store import Store


@pytest.fixture
def browser(server):
    origin = str(server.base_url).rstrip("/")
    with httpx.Client(base_url=server.base_url, headers={"Origin": origin}, trust_env=False) as client:
        yield client


def test_a_key_is_shown_once_and_works_until_it_is_revoked(server):
    made = expect(201, server.post("/v1/keys", json={"role": "submit", "name": "LIMS"}))
    secret = made.pop("key")
    assert expect(200, server.get("/v1/session", headers=bearer(secret))) == made
    assert server.items("keys")[0] == made
    expect(204, server.delete(f"/v1/keys/{made['id']}"))
    expect(401, server.get("/v1/jobs", headers=bearer(secret)))
    assert server.items("keys")[0]["revoked_at"]
    assert not any(secret.encode() in file.read_bytes() for file in server.settings.data_dir.rglob("*.aof"))


def test_only_admins_manage_keys_and_only_the_first_projects_reach_others(server):
    other = make_key(server)
    for method, path in [("POST", "keys"), ("GET", "keys"), ("DELETE", f"keys/{other['id']}"), ("GET", "audit")]:
        expect(403, server.request(method, f"/v1/{path}", headers=bearer(other["key"])))
    expect(403, server.post("/v1/keys", json={"project": other["project"], "role": "read"}))
    expect(403, server.post("/v1/keys", json={"project": "default", "role": "admin"}))
    expect(404, server.delete(f"/v1/keys/{other['id']}"))
    for path in (f"keys?project={other['project']}", f"audit?project={other['project']}", "projects/default"):
        expect(403, server.get(f"/v1/{path}"))
    own = expect(200, server.get("/v1/session"))
    expect(403, server.put(f"/v1/projects/{own['project']}", json={"import_dirs": ["/"]}))
    assert server.items("keys") == [own]
    assert expect(200, server.get("/v1/keys", headers=operator(server)))["items"][0]["id"] == other["id"]


def test_the_first_key_cannot_lock_everyone_out(server):
    first = expect(200, server.get("/v1/session", headers=operator(server)))
    assert (
        "SEQWARP_API_KEY" in expect(409, server.delete(f"/v1/keys/{first['id']}", headers=operator(server)))["detail"]
    )


def test_a_clients_key_left_in_the_environment_does_not_become_the_first(server):
    key, keys = make_key(server, "default"), Store(server.settings).keys
    for _ in ("in use", "revoked"):
        with pytest.raises(SetupError, match="unset it"):
            keys.install_first(server.settings.model_copy(update={"api_key": key["key"]}))
        expect(204, server.delete(f"/v1/keys/{key['id']}", headers=operator(server)))


def test_what_shows_a_result_is_audited(server):
    job = server.submit()
    for part, action in [("result", "job.download"), ("plot", "job.plot")]:
        server.get(f"/v1/jobs/{job['id']}/{part}").raise_for_status()
        until(lambda action=action: server.items("audit")[0]["action"] == action)


def test_the_audit_log_says_which_key_did_what(server):
    admin = expect(200, server.get("/v1/session"))
    key = expect(201, server.post("/v1/keys", json={"role": "submit"}))
    headers = bearer(key["key"])
    file = expect(201, server.post("/v1/files", content=b"ACGT", headers=headers))
    job = server.submit(headers=headers)
    expect(409, server.post(f"/v1/jobs/{job['id']}/cancel"))
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    expect(204, server.delete(f"/v1/files/{file['id']}", headers=headers))
    first = expect(200, server.get("/v1/audit?limit=3"))
    entries = first["items"] + expect(200, server.get("/v1/audit", params={"cursor": first["next"]}))["items"]
    assert [(entry["key"], entry["action"], entry["target"]) for entry in entries[::-1]] == [
        (admin["id"], "key.create", key["id"]),
        (key["id"], "file.upload", file["id"]),
        (key["id"], "job.submit", job["id"]),
        (admin["id"], "job.delete", job["id"]),
        (key["id"], "file.delete", file["id"]),
    ]
    assert job["created_at"] <= entries[2]["at"] <= job["finished_at"]


def test_a_pasted_key_becomes_a_cookie_until_sign_out(server, browser):
    key = make_key(server, role="read")
    expect(401, browser.post("/v1/session", json={"key": "wrong"}))
    response = browser.post("/v1/session", json={"key": f" {key['key']}\n"})
    assert expect(201, response)["role"] == "read"
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and key["key"] not in cookie
    expect(200, browser.get("/v1/jobs"))
    expect(403, browser.post("/v1/files", content=b"ACGT"))
    expect(204, browser.delete("/v1/session"))
    expect(401, browser.get("/v1/jobs", headers={"Cookie": cookie.partition(";")[0]}))


def test_a_cookie_works_only_from_the_servers_own_pages_and_while_its_key_does(server, browser):
    key = make_key(server)
    expect(403, browser.post("/v1/session", json={"key": key["key"]}, headers={"Origin": "http://127.0.0.1:1"}))
    expect(201, browser.post("/v1/session", json={"key": key["key"]}))
    expect(201, browser.post("/v1/files", content=b"ACGT"))
    for origin in ("http://127.0.0.1:1", "null"):
        expect(403, browser.post("/v1/files", content=b"ACGT", headers={"Origin": origin}))
    del browser.headers["origin"]
    expect(403, browser.post("/v1/files", content=b"ACGT"))
    expect(200, browser.get("/v1/files"))
    expect(204, server.delete(f"/v1/keys/{key['id']}", headers=operator(server)))
    expect(401, browser.get("/v1/files"))


def test_a_link_signs_in_once_and_expires(server, browser):
    store, key = Store(server.settings), make_key(server)
    before = set(store.redis.keys("seqwarp:link:*"))
    link = store.sessions.link(store.keys.find(key["key"]))
    [name] = set(store.redis.keys("seqwarp:link:*")) - before
    assert 0 < store.redis.ttl(name) <= LINK_LIFE.total_seconds()
    expect(401, browser.get("/v1/jobs", headers=bearer(link)))
    assert expect(201, browser.post("/v1/session", json={"link": link}))["id"] == key["id"]
    assert "used" in expect(401, browser.post("/v1/session", json={"link": link}))["detail"]
