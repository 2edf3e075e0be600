"""The workflows in examples/, and the code of docs/python.md."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import ROOT

SAMPLES = ["plain", 'it\'s a "b" $(touch x) é']
GENES = ["geneA-2", "geneB-1", "geneC-1"]
"""Those that examples/make.py puts in the genome."""

SNAKEMAKE = shutil.which("snakemake")
needs_snakemake = pytest.mark.skipif(not SNAKEMAKE, reason="needs Snakemake, beside the client and pandas")


@pytest.fixture
def call(seqwarp, server, tmp_path):
    seqwarp.env |= {"SEQWARP_URL": str(server.base_url), "SEQWARP_API_KEY": server.key}

    def call(*command):
        done = subprocess.run(command, cwd=tmp_path, env=seqwarp.env, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "reads").mkdir()
    return call


def check_result(table, record, reads):
    assert sorted(row["gene"] for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t")) == GENES
    assert [file["name"] for file in json.loads(record.read_text())["inputs"]["samples"]] == reads


@needs_snakemake
def test_the_snakemake_rule_screens_each_sample(call, tmp_path):
    for sample in SAMPLES:
        shutil.copy(tmp_path / "reads.fq.gz", tmp_path / f"reads/{sample}.fq.gz")
    call(SNAKEMAKE, "--snakefile", ROOT / "examples/Snakefile", "--cores", "2", "--config", "references=genes.fa")
    for sample in SAMPLES:
        check_result(tmp_path / f"results/{sample}.tsv", tmp_path / f"results/{sample}.json", [f"{sample}.fq.gz"])
    assert not (tmp_path / "x").exists()


def test_the_nextflow_process_s_script_makes_its_outputs_from_staged_inputs(call, tmp_path):
    """Nextflow itself is not run. It stages inputs as links, and runs the script with `bash -ue`."""
    process = (ROOT / "examples/main.nf").read_text()
    [script] = re.findall(r"'''(.*?)'''", process, re.DOTALL)
    reads, references = re.findall(r"stageAs: '(\w+)/\*'", process)
    for folder, name, target in (reads, f"{SAMPLES[1]}.fq.gz", "reads.fq.gz"), (references, "my genes.fa", "genes.fa"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / name).symlink_to(tmp_path / target)
    call("bash", "-uec", f'seqwarp() {{ "$0" -m app "$@"; }}\n{script}', sys.executable)
    check_result(*map(tmp_path.joinpath, re.findall(r"path\('(.*?)'\)", process)), [f"{SAMPLES[1]}.fq.gz"])


@needs_snakemake
def test_the_python_page_s_code_prints_what_it_shows(call, tmp_path):
    """In Snakemake's environment, which has pandas and none of the server's dependencies."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```\n(?:\n```\n(.*?)^```\n)?", page, re.MULTILINE | re.DOTALL)
    printed = call(Path(SNAKEMAKE).resolve().with_name("python"), "-c", "".join(code for code, _ in blocks))
    assert printed == "".join(shown for _, shown in blocks) != ""
