"""`run --record`: how a result was made, under the names that a server's job has."""

import hashlib
from datetime import UTC, datetime

from workers import __version__
from workers.engine.contract.job import Input, Job, Outcome


def record(job: Job, outcome: Outcome, references: dict[str, list[str]], device: str, started_at: datetime) -> object:
    return {
        "kind": job.kind.name,
        "status": "succeeded",
        "params": job.params,
        "summary": outcome.summary,
        "warnings": outcome.warnings,
        "started_at": started_at,
        "finished_at": datetime.now(UTC),
        "device": device,
        "version": __version__,
        "references": references,
        "inputs": {role: [*map(_describe, files)] for role, files in job.inputs.items()},
    }


def _describe(file: Input) -> object:
    with file.path.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
        return {"name": file.name, "size": content.tell(), "sha256": digest}
