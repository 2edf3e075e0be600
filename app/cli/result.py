"""`seqwarp result`: what an earlier job or batch made."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

import seqwarp
from app.cli.connecting import connect
from app.cli.delivery import deliver
from app.cli.outputs import add_outputs, read_outputs
from app.cli.remote import read_batch_outputs
from workers.engine.contract.errors import InputError
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import COMMON, format_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="Of a job or a batch. If it has not ended, it is waited for")
    add_outputs(
        parser,
        table="One of the kind's; or of a batch, export, findings or matrix",
        format=f"{', '.join(COMMON)}, or one of the kind's own",
        summary=True,
        plot="The result's picture",
        region="The part of the result to draw",
        files="The files that it gave back",
    )


def main(args: Namespace) -> None:
    with connect() as client:
        work = _find(client, args.id)
        kind = KINDS[work.kind]
        is_job = isinstance(work, seqwarp.Job)
        outputs = read_outputs(args, format_names(kind), []) if is_job else read_batch_outputs(args, kind, [])
        if outputs.out_dir and not kind.outputs:
            raise InputError(f"{kind.name} gives no files back for --out-dir: write its table with -o")
        deliver(work.wait(check=False), outputs)


def _find(client: "seqwarp.Client", id: str) -> "seqwarp.Job | seqwarp.Batch":
    for find in client.job, client.batch:
        with suppress(seqwarp.NotFoundError):
            return find(id)
    raise InputError(f"there is no job or batch with the id {id!r}: `seqwarp jobs list` and `batches list` show them")
