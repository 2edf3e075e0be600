"""The requests of a resumable upload, one at a time."""

from tests.support.harness import expect

TUS = {"Tus-Resumable": "1.0.0"}
PATCH = TUS | {"Content-Type": "application/offset+octet-stream"}


def create(server, length):
    response = server.post("/v1/uploads", headers=TUS | {"Upload-Length": str(length)})
    expect(201, response)
    return response.headers["location"]


def patch(server, path, offset, content):
    return server.patch(path, headers=PATCH | {"Upload-Offset": str(offset)}, content=content)


def offset(server, path):
    return int(server.head(path, headers=TUS).raise_for_status().headers["upload-offset"])
