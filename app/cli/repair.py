"""`seqwarp repair`: some of a batch's samples again, into the same batch."""

from argparse import ArgumentParser, Namespace

from app.cli.connecting import connect
from app.cli.delivery import follow
from app.cli.paths import Given, given_file, local
from app.cli.remote import add_batch_outputs, add_options, pair, read_batch_outputs, read_options
from workers.engine.kinds import KINDS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="BATCH", help="The batch's id")
    about = "All that these name are run again. With none of them, that is the failed and the cancelled."
    add = parser.add_argument_group("samples", about).add_argument
    add("--samples", action="extend", nargs="+", metavar="SAMPLE", help="By their ids")
    add("--status", action="append", choices=["failed", "cancelled"], help="By their status")
    about = "Each takes the place of the sample's file of the same name"
    add("--replace", action="extend", nargs="+", type=given_file, metavar="FILE", help=about)
    about = "A sample's files, in place of all that it had. Repeat the sample for each"
    add("--files", action="extend", nargs="+", type=pair, default=[], metavar="SAMPLE=FILE", help=about)
    parser.add_argument("--reason", metavar="TEXT", help="For the batch's history")
    add_batch_outputs(parser, [*KINDS.values()])
    add_options(parser, metadata=False)


def main(args: Namespace) -> None:
    files: dict[str, list[Given]] = {}
    for sample, word in args.files:
        files.setdefault(sample, []).append(given_file(word))
    paths = local(args.replace or (), *files.values())
    with connect() as client:
        batch = client.batch(args.id)
        outputs = read_batch_outputs(args, KINDS[batch.kind], paths)
        options = read_options(args, outputs)
        batch.repair(
            args.samples, statuses=args.status, replace=args.replace, files=files or None, reason=args.reason, **options
        )
        follow(batch, args, outputs, paths)
