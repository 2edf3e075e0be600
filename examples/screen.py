"""The script of the Snakefile's rule. Snakemake would pass a `run:` block's wildcards through a shell."""

# ruff: noqa: F821, as Snakemake defines `snakemake`

from pathlib import Path

import seqwarp

with seqwarp.Client() as client:
    job = client.run(
        "screen",
        samples=snakemake.input.reads,
        references=snakemake.params.references,
        metadata={"sample": snakemake.wildcards.sample},
    )
    job.table().save(snakemake.output.genes)
    Path(snakemake.output.record).write_text(job.model_dump_json(indent=2), encoding="utf-8")
