import re

import httpx
import pytest

from tests.support.harness import expect
from workers.engine.kinds import KINDS


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.base_url, trust_env=False) as client:
        yield client


def test_only_health_and_docs_are_open(server, stranger):
    routes = [
        (method, re.sub("{.*?}", "x", path))
        for path, methods in stranger.get("/openapi.json").json()["paths"].items()
        for method in methods
    ]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic eDp5"}):
        answered = [route for route in routes if stranger.request(*route, headers=headers).status_code != 401]
        assert answered == [("post", "/v1/session"), ("get", "/healthz"), ("get", "/readyz")]
    expect(401, refused := stranger.get("/v1/jobs"))
    assert refused.headers["www-authenticate"] == "Bearer"
    assert [stranger.get(path).status_code for path in ("/healthz", "/readyz", "/docs")] == [200] * 3


def test_a_project_sees_nothing_of_another(server, new_key):
    other = new_key()
    with server.stalled():
        job = server.running_job()
        file_id = job["inputs"]["reads"][0]["id"]
        for method, path in [
            *(("GET", f"jobs/{job['id']}{part}") for part in ("", "/result", "/events")),
            ("POST", f"jobs/{job['id']}/cancel"),
            ("DELETE", f"jobs/{job['id']}"),
            ("GET", f"files/{file_id}"),
            ("DELETE", f"files/{file_id}"),
        ]:
            expect(404, server.request(method, f"/v1/{path}", headers=other))
        expect(422, server.post("/v1/jobs/kmers", json={"inputs": {"reads": [file_id]}}, headers=other))
        for path in ("/v1/jobs", "/v1/files"):
            assert server.get(path, headers=other).json() == {"items": [], "next": None}
        for headers, shown in ((None, job["id"]), (other, None)):
            [worker] = server.get("/v1/workers", headers=headers).json()["items"]
            assert (worker["state"], worker["job"]) == ("busy", shown)


def test_a_read_key_changes_nothing(server, new_key):
    reader = new_key(role="read")
    expect(200, server.get("/v1/jobs", headers=reader))
    expect(403, server.post("/v1/files", content=b"ACGT", headers=reader))


def test_the_first_key_is_private_and_never_reaches_redis(server):
    path = server.settings.api_key_path
    assert path.stat().st_mode & 0o777 == 0o600
    assert str(path) in server.greeting
    stored = b"".join(file.read_bytes() for file in (server.settings.data_dir / "redis").rglob("*.aof"))
    assert b"seqwarp:key:" in stored
    assert path.read_bytes().strip() not in stored + server.greeting.encode()


def test_unknown_routes_and_methods_are_problems_too(server):
    expect(404, server.get("/v2/jobs"))
    expect(405, server.put("/v1/files"))
    assert "kmers" in expect(404, server.post("/v1/jobs/blast"))["detail"]
    expect(401, server.post("/v1/jobs/blast", headers={"Authorization": "Bearer wrong"}))


def test_openapi_describes_each_kind_and_resolves(server):
    response = server.get("/openapi.json")
    document = response.json()
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'"\$ref":"(?:#/components/schemas/)?(.*?)"', response.text)) <= set(schemas)
    for name, kind in KINDS.items():
        bodies = document["paths"][f"/v1/jobs/{name}"]["post"]["requestBody"]["content"]
        form = bodies["multipart/form-data"]["schema"]["properties"]
        assert set(form) >= {*kind.params.model_fields, *(role.name for role in kind.roles)}
        assert set(schemas[kind.summary.__name__]["properties"]) == set(kind.summary.model_fields)
    assert "HTTPValidationError" not in schemas
