"""`seqwarp submit`: one job through a server."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.console import CommandError, progress_bar
from app.cli.files import display_name, is_regular, open_input
from app.cli.request import add_kinds, read_request
from app.cli.validation import load_settings
from workers.engine.job import Outcome

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.store.records import Job

PROGRESS_SECONDS = 0.5


def configure(parser: ArgumentParser) -> None:
    add_kinds(
        parser, choices=["auto", "gpu", "cpu"], default="auto", help="Default: a GPU, if the pool has any"
    )


def main(args: Namespace) -> None:
    from app.cli.client import Client, check_succeeded  # too slow to import for `--help`

    request = read_request(args)
    with closing(Client(load_settings())) as client:
        client.request("GET", "/v1/kinds")  # learn of a bad key now, not after a long upload
        inputs = {role: [_upload(client, path) for path in paths] for role, paths in request.inputs.items()}
        job = client.submit(request.kind.name, inputs, request.params.model_dump(mode="json"), args.device)
        job = _follow(client, job)
        check_succeeded(job)
        outcome = Outcome(request.kind.summary.model_validate(job.summary), job.warnings)
        request.deliver(outcome, client.download(job, request.rendering.table.name, request.format))


def _upload(client: "Client", path: Path) -> str:
    name, size = display_name(path), path.stat().st_size if is_regular(path) else None
    with open_input(path) as file, progress_bar(f"Uploading {name}") as progress:
        return client.upload(name, file, size, progress)


def _follow(client: "Client", job: "Job") -> "Job":
    try:
        with progress_bar(f"Job {job.id}") as progress:
            while not job.ended:
                job = client.wait(job, PROGRESS_SECONDS)
                progress(job.progress)
    except KeyboardInterrupt:
        client.request("POST", f"/v1/jobs/{job.id}/cancel")
        raise
    except CommandError as error:
        raise CommandError(f"lost sight of job {job.id}: {error}") from error
    return job
