"""`seqwarp submit`: one job through a server."""

from argparse import ArgumentParser, Namespace
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.console import CommandError, progress_bar, warn
from app.cli.files import is_regular, open_input
from app.cli.request import Request, add_kinds, read_request
from app.cli.validation import load_settings
from workers.engine.job import Outcome

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.store.records.jobs import ShownJob

PROGRESS_SECONDS = 0.5
_TIDYING_SECONDS = 10


def configure(parser: ArgumentParser) -> None:
    add_kinds(parser, choices=["auto", "gpu", "cpu"], default="auto", help="Default: a GPU, if the pool has any")


def main(args: Namespace) -> None:
    from app.cli.client import Client, check_succeeded  # too slow to import for `--help`

    request = read_request(args)
    with closing(Client(load_settings())) as client:
        client.request("GET", "/v1/kinds")  # learn of a bad key now, not after a long upload
        job = _follow(client, _start(client, request, args.device))
        check_succeeded(job)
        outcome = Outcome(request.kind.summary.model_validate(job.summary), job.warnings)
        table = client.download(job, request.rendering.table.name, request.rendering.name)
        request.deliver(outcome, table, partial(client.plot, job))


def _start(client: "Client", request: Request, device: str) -> "ShownJob":
    """If no job comes of the uploads they are deleted, since the user never learns their ids."""
    inputs: dict[str, list[str]] = {role: [] for role in request.inputs}
    try:
        for role, paths in request.inputs.items():
            for path in paths:
                inputs[role].append(_upload(client, path, request.names[path]))
        return client.submit(request.kind.name, inputs, request.params.model_dump(mode="json"), device)
    except BaseException:
        with suppress(CommandError):  # the first error is the one to report
            for file_id in chain.from_iterable(inputs.values()):
                client.request("DELETE", f"/v1/files/{file_id}", timeout=_TIDYING_SECONDS)
        raise


def _upload(client: "Client", path: Path, name: str) -> str:
    size = path.stat().st_size if is_regular(path) else None
    with open_input(path) as file, progress_bar(f"Uploading {name}") as progress:
        return client.upload(name, file, size, progress)


def _follow(client: "Client", job: "ShownJob") -> "ShownJob":
    told = None
    try:
        with progress_bar(f"Job {job.id}") as progress:
            while not job.ended:
                job = client.wait(job, PROGRESS_SECONDS)
                progress(job.progress)
                if job.stuck and job.stuck != told:
                    warn([f"job {job.id} is waiting: {job.stuck}"])
                told = job.stuck
    except KeyboardInterrupt:
        client.request("POST", f"/v1/jobs/{job.id}/cancel")
        raise
    except CommandError as error:
        raise CommandError(f"lost sight of job {job.id}: {error}") from error
    return job
