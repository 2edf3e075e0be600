from pathlib import Path

import pytest

from seqwarp import InputError
from seqwarp.endings import choose_format
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import format_names

FORMATS = format_names(KINDS["align"])


@pytest.mark.parametrize(
    ("name", "asked", "chosen"),
    [
        ("out.sam", None, "sam"),
        ("OUT.CSV", None, "csv"),
        ("out.jsonl", None, "ndjson"),
        ("reads.fastq.paf", "paf", "paf"),
        ("out.tsv", "paf", "paf"),
        ("out.txt", "json", "json"),
        ("sample.1", None, "tsv"),
        ("bam", None, "tsv"),
    ],
)
def test_a_name_chooses_its_format(name, asked, chosen):
    assert choose_format(Path(name), FORMATS, asked) == chosen


@pytest.mark.parametrize("asked", [None, "sam"])
@pytest.mark.parametrize("ending", ["fastq", "FQ", "fa", "vcf", "bam", "xlsx", "histo", "m8", "png", "sam.GZ", "zip"])
def test_a_name_that_promises_another_format_is_refused(ending, asked):
    with pytest.raises(InputError, match="choose from tsv, csv, json, ndjson, parquet, sam, paf"):
        choose_format(Path(f"out.{ending}"), FORMATS, asked)


@pytest.mark.parametrize("ending", sorted({name for kind in KINDS.values() for name in format_names(kind)} - {"json"}))
def test_the_client_knows_the_ending_of_every_kinds_formats(ending):
    with pytest.raises(InputError, match="choose from json"):
        choose_format(Path(f"out.{ending}"), ["json"])


@pytest.mark.parametrize(
    ("command", "flags", "cause"),
    [
        ("run", "-o clean.fastq", "clean.fastq: this output can't be written as .fastq: choose from tsv, "),
        ("submit", "-o out.csv --format json", "out.csv: the name says csv, but the format is json"),
        ("run", "--summary out.tsv", "out.tsv: this output can't be written as .tsv: choose from json"),
    ],
)
def test_the_refusal_comes_before_the_job(seqwarp, command, flags, cause):
    assert seqwarp(f"{command} kmers --reads - {flags}", stdin=b"no sequence!", status=2).stderr.startswith(
        f"error: {cause}"
    )
