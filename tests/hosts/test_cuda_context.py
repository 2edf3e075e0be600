"""`seqwarp run`, beside a mock of NVIDIA's driver that has two cards."""

import shutil
import subprocess

import pytest

DRIVER = r"""
#include <stdio.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGet(int* card, int index) { *card = 100 + index; return index >= 2; }
int cuDevicePrimaryCtxRetain(void** context, int card) { fprintf(stderr, "opened %d\n", card); return 0; }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("flag", "opened"), [("", ["100"]), ("--device cuda:1", ["101"]), ("--device cuda:2", []), ("--device cpu", [])]
)
def test_only_the_card_that_is_asked_for_is_opened_early(seqwarp, tmp_path, flag, opened):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=DRIVER, text=True)
    seqwarp.env |= {"LD_LIBRARY_PATH": str(tmp_path), "SEQWARP_THREADS": "many"}  # which stops it before its job
    said = seqwarp(f"run kmers --reads genome.fa {flag}", status=2).stderr
    assert [line.partition("opened ")[2] for line in said.splitlines() if "opened " in line] == opened
