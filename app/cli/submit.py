"""`seqwarp submit`: one job through a server."""

from argparse import ArgumentParser, Namespace

from app.cli.connecting import connect
from app.cli.console import warn
from app.cli.delivery import follow
from app.cli.remote import DEVICE_FLAG, add_options, read_options, sources
from app.cli.request import job_commands, read_request


def configure(parser: ArgumentParser) -> None:
    for command in job_commands(parser, **DEVICE_FLAG):
        add_options(command)


def main(args: Namespace) -> None:
    request = read_request(args)
    arguments = read_options(args, request.outputs) | request.params.model_dump(mode="json")
    arguments |= {role: sources(files, request.names) for role, files in request.inputs.items()}
    with connect() as client:
        job = client.submit(request.kind.name, **arguments)
        follow(job, args, request.outputs, [*request.names])
    if job.outputs and not (args.out_dir or args.no_wait):
        warn([f"without --out-dir, the reads stay on the server, as the outputs of job {job.id}"])
