"""Downloads that are parked again and again, at any byte."""

import asyncio
import errno
from itertools import pairwise
from random import Random
from unittest.mock import AsyncMock, Mock

import pytest

from app.api.http import downloads
from app.api.http.downloads import Download, Turns
from workers.store.backends.blobs import Blobs


@pytest.mark.parametrize("disk_is_full", [False, True])
def test_downloads_that_share_one_turn_each_get_their_own_bytes(tmp_path, monkeypatch, disk_is_full):
    for name, value in {"_PIECE_BYTES": 8, "_STALL_SECONDS": 0.001, "_TURN_SECONDS": 0}.items():
        monkeypatch.setattr(downloads, name, value)
    (tmp_path / "scratch").mkdir()
    rng, turns, blobs, passes, rendering = Random(1), Turns(1), Blobs(tmp_path), [], set()
    if disk_is_full:
        blobs.space.check = Mock(side_effect=OSError(errno.ENOSPC, "full"))

    async def download(content):
        cuts, received = sorted([0, len(content), *rng.choices(range(0, len(content) + 1, 4), k=8)]), []

        def render():
            assert not rendering
            passes.append(content)
            rendering.add(content)
            try:
                yield from (content[start:stop] for start, stop in pairwise(cuts))
            finally:
                rendering.remove(content)

        async def send(message):
            received.append(message.get("body", b""))
            await asyncio.sleep(rng.choice([0, 0.003]))

        response = Download(render, turns, blobs, AsyncMock(), {}, "text/plain")
        await response({"type": "http", "asgi": {"spec_version": "2.4"}}, None, send)
        return b"".join(received)

    async def download_all():
        return await asyncio.gather(*map(download, contents))

    contents = [rng.randbytes(size) for size in range(0, 200, 13)]
    assert asyncio.run(download_all()) == contents
    assert len(passes) > 2 * len(contents)
    assert not turns.holders and not rendering
