"""Waiting for a server's job or batch, and writing what it made."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import seqwarp
from app.cli.console import warn
from app.cli.outputs import Outputs, paths_in, write_json
from app.cli.paths import STDOUT


def follow(work: "seqwarp.Job | seqwarp.Batch", args: Namespace, outputs: Outputs, spared: Sequence[Path]) -> None:
    """What this command has started. Ctrl-C cancels it."""
    if not args.no_wait:
        work.wait(check=False, cancel=True)
        try:
            deliver(work, outputs, spared)
        except seqwarp.InputError:  # such as a column, which a batch has only once it has run
            if work.status == "succeeded" or isinstance(work, seqwarp.Batch):
                warn([f"the server keeps the result: fetch it with `seqwarp result {work.id}`"])
            raise
        return
    print(work.id)
    if outputs.record:
        write_json(outputs.record, work)
    if outputs.output != STDOUT:
        warn([f"with --no-wait, {outputs.output} is not written: use `seqwarp result {work.id}`"])


def deliver(work: "seqwarp.Job | seqwarp.Batch", outputs: Outputs, spared: Sequence[Path] = ()) -> None:
    """Write what it made, now that it has ended. A batch has a table even if some of its samples failed."""
    from seqwarp.files import check_spares

    summary, query = None, outputs.query.model_dump(exclude_defaults=True)
    if isinstance(work, seqwarp.Job):
        table, summary = work.raise_for_status().table(outputs.table, **query), work.summary
        for path in outputs.paths:
            check_spares(path, work.input_files)
    else:
        table = work.table(cast(Any, outputs.table or "export"), **query)
    if outputs.out_dir:
        _save_reads(work, outputs.out_dir, [*spared, *outputs.paths])
    outputs.write(
        table.stream(outputs.format), summary, work, lambda view: work.plot(**view.model_dump(exclude={"width"}))
    )
    work.raise_for_status()


def _save_reads(work: "seqwarp.Job | seqwarp.Batch", folder: Path, spared: Sequence[Path]) -> None:
    """Where a batch's samples share a file's name, theirs goes before it."""
    from seqwarp.files import save_together

    if isinstance(work, seqwarp.Job):
        jobs, names = [work], [file.name for file in work.outputs]
    else:
        jobs = [*work.jobs()]
        names = [f"{job.metadata['sample']}/{file.name}" for job in jobs for file in job.outputs]
    inputs = [file for job in jobs for file in job.input_files]
    if names:
        paths = paths_in(folder, names, [*spared, *(Path(file.path) for file in inputs if file.path)])
        save_together([file for job in jobs for file in job.outputs], paths, inputs)
