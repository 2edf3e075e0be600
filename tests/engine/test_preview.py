"""The start of a file, whose early end is no fault."""

import gzip

import pytest

from workers.engine.contract.job import Limits
from workers.engine.contract.preview import Head
from workers.engine.input.inspection.preview import preview


def entry(name="a", length=8, end="//\n"):
    return f"LOCUS       {name} {length} bp DNA\nORIGIN\n        1 acgtacgt\n{end}"


def fault(cpu, content, is_whole=False):
    return preview(Head("x", content, is_whole, "dna"), Limits(), cpu).error


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("text", [entry() + entry("b"), "@a\nACGT\nAC\n+\n@III\n+I\n" * 2], ids=["genbank", "fastq"])
def test_a_sound_file_may_end_anywhere(cpu, text, pack):
    content = pack(text.encode())
    assert [size for size in range(16, len(content)) if fault(cpu, content[:size])] == []
    assert "cut short" in fault(cpu, content[:-4], is_whole=True).cause


@pytest.mark.parametrize(
    ("first", "cause"), [(entry(length=9), "states 9 letters but has 8"), (entry(end=""), "does not end with '//'")]
)
def test_an_entry_that_was_cut_before_the_next_is_a_fault(cpu, first, cause):
    assert cause in fault(cpu, (first + entry("b")).encode()).cause
