import socket
from argparse import ArgumentParser
from dataclasses import replace

import pytest

from app.cli.request import add_params, read_params
from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Params
from workers.engine.kinds import KINDS


@pytest.mark.parametrize("line", ["", "serve", "inspect", "run kmers", "submit match", "result", "jobs list"])
def test_help_loads_nothing_heavy(seqwarp, line):
    seqwarp.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {row.split("|")[-1].strip() for row in seqwarp(f"{line} --help").stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pyarrow", "httpx", "fastapi", "redis", "rich", "workers.settings"}


def test_a_command_loads_only_its_own_kind(seqwarp):
    seqwarp.env["PYTHONVERBOSE"] = "1"
    said = seqwarp("run kmers --help").stderr
    assert [kind for kind in KINDS if f"import 'workers.engine.kinds.{kind}.spec'" in said] == ["kmers"]


def test_submit_loads_nothing_of_the_engine_or_the_store(seqwarp):
    seqwarp.env["PYTHONPROFILEIMPORTTIME"] = "1"
    said = seqwarp("submit kmers --reads genome.fa", status=2).stderr
    assert "error: no API key" in said
    assert not {row.split("|")[-1].strip() for row in said.splitlines()} & {
        "numpy",
        "pyarrow",
        "redis",
        "workers.settings",
    }


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_role_and_parameter_has_a_flag(seqwarp, kind):
    words = seqwarp(f"run {kind.name} --help").stdout.decode().replace(",", " ").split()
    for name in [*(role.name for role in kind.roles), *kind.params.model_fields]:
        assert f"--{name.replace('_', '-')}" in words


def test_a_new_kinds_parameter_needs_no_description_or_default():
    class Bare(Params):
        window: int

    kind, parser = replace(KINDS["kmers"], params=Bare), ArgumentParser()
    add_params(parser, kind)
    assert read_params(kind, parser.parse_args(["--window", "5"]), ()) == Bare(window=5)
    with pytest.raises(InputError, match="--window: Field required"):
        read_params(kind, parser.parse_args([]), ())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run kmers", "required: --reads"),
        ("run kmers --reads genome.fa --k=65", "--k: Input should be less than or equal to 64"),
        ("run kmers --reads genome.fa --min-qual 3", "unrecognized arguments: --min-qual"),
        ("run kmers --reads genome.fa --device gpu", "neither cpu nor cuda:N"),
        ("run kmers --reads genome.fa --format bed", "choose from tsv, csv, json, ndjson, parquet, histo"),
        ("run kmers --reads genome.fa --table kmers --no-keep-kmers", "needs a job with keep_kmers=true"),
        ("run kmers --reads nowhere.fa", "nowhere.fa: no such file"),
        ("run kmers --reads .", "is a directory"),
        ("run kmers --reads - -", "read only once"),
        ("run kmers --reads genome.fa -o nowhere/out.tsv", "directory is missing"),
        ("run kmers --reads genome.fa -o out --summary ./out", "two outputs"),
        ("run kmers --reads genome.fa -o out.tsv.gz", "not compressed"),
        ("run kmers --reads genome.fa --filter depth>3", "has no column 'depth'; choose from count, kmers"),
        ("submit kmers --reads genome.fa --limit=-1", "--limit: Input should be greater than or equal to 0"),
        ("submit kmers --reads genome.fa --no-wait --summary s.json", "leave --no-wait out"),
        ("run kmers --reads reads@1.fq", "reads@1.fq: no such file here, and it cannot be fetched: no API key"),
        ("serve --port 70000", "not a port"),
    ],
)
def test_bad_usage_is_explained(seqwarp, line, cause):
    done = seqwarp(line, status=2)
    assert cause in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("flag", ["-o genome.fa", "-o link", "--summary genome.fa"])
def test_an_input_is_never_overwritten(seqwarp, tmp_path, flag):
    before = (tmp_path / "genome.fa").read_bytes()
    (tmp_path / "link").symlink_to("genome.fa")
    assert "both an input and an output" in seqwarp(f"run kmers --reads genome.fa {flag}", status=2).stderr
    assert (tmp_path / "genome.fa").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("SEQWARP_THREADS", "many", "Input should be"), ("SEQWARP_MEMORY_BUDGET", "8000", "8,000 bytes is under")],
)
def test_a_bad_setting_is_named(seqwarp, name, value, cause):
    seqwarp.env[name] = value
    assert seqwarp("inspect genome.fa", status=2).stderr.startswith(f"error: {name}: {cause}")


@pytest.mark.parametrize("command", ["serve", "api"])
def test_a_busy_port_is_explained(seqwarp, command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = seqwarp(f"{command} --port {port}", status=1)
    assert done.stderr.startswith(f"error: cannot listen on 127.0.0.1, port {port}: ")
