"""`seqwarp submit`: one job through a server."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from app.cli.console import CommandError, progress_bar, warn
from app.cli.out_dir import download
from app.cli.request import Request, add_kinds, read_request
from app.cli.validation import load_settings
from workers.engine.contract.job import Outcome
from workers.startup import importing

if TYPE_CHECKING:
    from app.cli.client import Client
    from workers.store.records.jobs import ShownJob

PROGRESS_SECONDS = 0.5
DEVICE_FLAG: dict[str, Any] = {
    "choices": ["auto", "gpu", "cpu"],
    "default": "auto",
    "help": "Default: a GPU, if the pool has any",
}


def configure(parser: ArgumentParser) -> None:
    add_kinds(parser, **DEVICE_FLAG)


def main(args: Namespace) -> None:
    with importing():
        from app.cli.client import Client, check_succeeded  # too slow to import for `--help`

    request = read_request(args)
    with closing(Client(load_settings())) as client:
        job = _follow(client, _start(client, request, args.device))
        check_succeeded(job)
        if request.out_files:
            download(client, job.outputs, request.out_files)
        elif job.outputs:
            warn([f"without --out-dir, the reads stay on the server, as the outputs of job {job.id}"])
        outcome = Outcome(request.kind.summary.model_validate(job.summary), job.warnings)
        table = client.download(job, request.rendering.table.name, request.rendering.name)
        request.deliver(outcome, table, partial(client.plot, job))


def _start(client: "Client", request: Request, device: str) -> "ShownJob":
    from app.cli.uploading import Uploader

    client.check_key()
    with Uploader(client) as uploader:
        ids = dict(zip(request.names, uploader.send_all(request.names.items()), strict=True))
        inputs = {role: [ids[path] for path in paths] for role, paths in request.inputs.items()}
        return client.submit(request.kind.name, inputs, request.params.model_dump(mode="json"), device)


def _follow(client: "Client", job: "ShownJob") -> "ShownJob":
    told = None
    with following(client, f"job {job.id}", f"/v1/jobs/{job.id}") as progress:
        while not job.ended:
            job = client.wait(job, PROGRESS_SECONDS)
            progress(job.progress)
            if job.stuck and job.stuck != told:
                warn([f"job {job.id} is waiting: {job.stuck}"])
            told = job.stuck
    return job


@contextmanager
def following(client: "Client", name: str, path: str) -> Iterator[Callable[[float], None]]:
    """A progress bar for a job or batch, which Ctrl-C cancels."""
    try:
        with progress_bar(name.capitalize()) as progress:
            yield progress
    except KeyboardInterrupt:
        client.request("POST", f"{path}/cancel")
        raise
    except CommandError as error:
        raise CommandError(f"lost sight of {name}: {error}") from error
