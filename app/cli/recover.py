"""`seqwarp recover`: accept that Redis has lost data."""

from argparse import ArgumentParser, Namespace

from app.cli import service


def configure(parser: ArgumentParser) -> None:
    service.add_data_dir(parser)


def main(args: Namespace) -> None:
    from workers.runtime.maintenance.salvage import recover

    if not (salvaged := recover(service.settings(args))):
        print("Redis has lost nothing, so nothing was changed")
        return
    print(f"Keys that were revoked again: {salvaged.revoked_again:,}")
    print(f"Files and results that Redis no longer knows: {salvaged.set_aside:,}")
    if salvaged.folder.exists():
        print(f"What might still be of use is in {salvaged.folder}, until you delete it")
    print("The service can now start")
