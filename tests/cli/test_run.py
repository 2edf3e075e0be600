import json
import os
import pty
from argparse import ArgumentParser
from contextlib import suppress
from xml.etree import ElementTree

import pyarrow.parquet as pq

from app.cli import run
from workers.engine.contract import pipeline

MATCH = "run match --samples genome.fa --signatures signatures.fa"


def test_the_example_reads_show_their_genome(seqwarp, tmp_path):
    done = seqwarp("run kmers --reads reads.fq.gz --k=21 --summary summary.json")
    header, *rows = (line.split(b"\t") for line in done.stdout.splitlines())
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert header == [b"count", b"kmers"]
    assert sum(int(count) * int(kmers) for count, kmers in rows) == summary["total"] == 4000 * 130
    assert 17_000 < summary["genome_size"] < 23_000
    assert done.stderr == ""


def test_the_example_signatures_are_found(seqwarp):
    assert seqwarp(f"{MATCH} --mismatches 1 --format bed").stdout.decode().splitlines() == [
        "genome\t3000\t3060\tmarker\t0\t+",
        "genome\t8000\t8060\treverse_marker\t0\t-",
        "genome\t12000\t12022\tdegenerate_primer\t0\t+",
        "genome\t16000\t16040\tvariant\t1\t+",
    ]


def test_files_come_from_repeated_flags_lists_and_pipes(seqwarp, tmp_path):
    (tmp_path / "t.fa").write_text(">t\nTTT\n")
    (tmp_path / "u.fa").write_text(">u\nTTT\n")
    line = "run kmers --reads t.fa u.fa --reads - --k 3 --no-canonical --table top"
    assert seqwarp(line, stdin=b">a\nAAA\n").stdout == b"kmer\tcount\nTTT\t2\nAAA\t1\n"


def test_the_suffix_chooses_the_format(seqwarp, tmp_path):
    assert not seqwarp(f"{MATCH} --table counts -o counts.parquet").stdout
    assert pq.read_table(tmp_path / "counts.parquet")["matches"].to_pylist() == [1, 1, 1, 0, 0]


def test_warnings_go_to_standard_error(seqwarp):
    done = seqwarp("run kmers --reads -")
    assert done.stdout == b"count\tkmers\n"
    assert done.stderr.startswith("warning: ")


def test_a_job_that_fails_late_leaves_nothing(seqwarp, tmp_path):
    (tmp_path / "cut.fq").write_text("@r\nACGT\n+\nII\n")
    (tmp_path / "old.tsv").write_text("an earlier result")
    before = set(tmp_path.iterdir())
    line = f"{MATCH} --samples cut.fq --summary summary.json"
    done = seqwarp(line, status=2)
    assert done.stderr.startswith("error: cut.fq, line ")
    assert not done.stdout
    seqwarp(f"{line} -o old.tsv", status=2)
    assert (tmp_path / "old.tsv").read_text() == "an earlier result"
    assert set(tmp_path.iterdir()) == before


def test_a_missing_gpu_is_an_error(seqwarp):
    assert seqwarp(f"{MATCH} --device cuda:99", status=1).stderr.startswith("error: cuda:99 ")


def test_a_closed_pipe_is_quiet(seqwarp):
    with seqwarp.start("run kmers --reads reads.fq.gz --table kmers") as process:
        assert process.stdout.readline() == b"kmer\tcount\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_terminal_shows_progress(seqwarp):
    seqwarp.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    shown = b""
    with seqwarp.start(MATCH, stderr=terminal) as process, os.fdopen(screen, "rb", buffering=0) as reader:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := reader.read(4096):
                shown += chunk
        assert process.stdout.read().startswith(b"sample\tsignature")
    assert b"Running on" in shown


def test_a_plot_is_drawn_beside_another_table(seqwarp, tmp_path):
    assert seqwarp(f"{MATCH} --plot map.svg --plot-theme dark").stdout.startswith(b"sample\tsignature")
    svg = ElementTree.parse(tmp_path / "map.svg")
    assert {"genome.fa", "reverse_marker", "absent"} <= {text.text for text in svg.iterfind(".//{*}text")}
    assert "must end in .svg or .png" in seqwarp(f"{MATCH} --plot map.pdf", status=2).stderr


def test_a_job_that_runs_out_of_memory_starts_afresh_with_less(seqwarp, tmp_path, monkeypatch, capsys):
    budgets, execute = [], pipeline.execute

    def failing_once_at_the_end(job, device, *rest):
        outcome = execute(job, device, *rest)
        budgets.append(device.memory_budget)
        if len(budgets) == 1:
            raise MemoryError
        return outcome

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "execute", failing_once_at_the_end)
    run.configure(parser := ArgumentParser())
    run.main(parser.parse_args([*MATCH.split()[1:], "--device", "cpu", "-o", "retried.tsv"]))
    assert budgets[1:] == [budgets[0] // 4]
    assert capsys.readouterr().err.startswith("warning: out of memory; trying again within ")
    assert (tmp_path / "retried.tsv").read_bytes() == seqwarp(MATCH).stdout
