"""What a download is called: after its sample or job, as the dashboard names that."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from pydantic import JsonValue

from workers.engine.kinds import KINDS
from workers.store.records.batches import BatchRecord
from workers.store.records.jobs import JobRecord

_MOST_BYTES = 160
"""File systems allow 255 for the whole name."""
_ENDINGS = re.compile(r"(\.[a-z][a-z0-9]{0,6})?(\.(gz|bgz|bz2|xz|zst))?$", re.IGNORECASE)


def job_stem(job: JobRecord) -> str:
    first = job.inputs[KINDS[job.kind].roles[0].name][0]
    return _stem(_given_name(job.metadata) or _ENDINGS.sub("", first.name), job.kind, job.id)


def batch_stem(batch: BatchRecord) -> str:
    return _stem(_given_name(batch.metadata), batch.kind, batch.id)


def _given_name(metadata: Mapping[str, JsonValue]) -> str:
    return str(metadata.get("sample") or metadata.get("name") or "")


def _stem(name: str, kind: str, id_: str) -> str:
    """Only with what any shell and file system takes as it is."""
    word = re.sub(r"[^\w.+-]+", "_", name).encode()[:_MOST_BYTES].decode(errors="ignore").strip("_.+-")
    return f"{word}-{kind}" if word else f"{kind}-{id_}"


def disposition(how: str, name: str) -> dict[str, str]:
    """RFC 6266's header, with a name in ASCII for clients that read no other, such as curl."""
    plain = re.sub(r"[^ -~]", "_", name)
    value = f'{how}; filename="{plain}"' + f"; filename*=utf-8''{quote(name)}" * (plain != name)
    return {"Content-Disposition": value, "X-Content-Type-Options": "nosniff"}
