"""A batch of `screen` as a long table, a matrix and a heat map."""

import csv
import io

import pytest

from benchmarks.service import PATIENCE
from tests.support.browser import chromium, picture, press, watched_page
from tests.support.harness import expect
from workers.engine.kinds.synthetic import Synthetic, fasta

_draw = Synthetic(3)
ONE, TWO = _draw.dna(500), _draw.dna(600)
GENES = fasta({"one-1": ONE, "one-2": _draw.substitute(ONE, 250), "status": TWO, "unseen": _draw.dna(400)})
SAMPLES = {
    "both": fasta({"c1": ONE, "c2": TWO[:450], "c3": TWO}),
    "other": fasta({"c": _draw.substitute(TWO, 9)}) + GENES.split(">status")[0].replace(ONE, "A"),
    "unsure": fasta({"c": ONE[:250] + "N" + ONE[251:]}),
    "clean": fasta({"c": _draw.dna(900)}),
    "water": "",
    "bad": ">c\nAC1?\n",
}
SHEET = "sample,fasta\n" + "".join(f"{name},{name}.fa\n" for name in SAMPLES)
MATRIX = [
    ["sample", "status", "one-1", "one-2", "gene.status"],
    ["both", "succeeded", "exact", "absent", "exact"],
    ["other", "succeeded", "absent", "exact", "variant"],
    ["unsure", "succeeded", "ambiguous", "ambiguous", "absent"],
    ["clean", "succeeded", "absent", "absent", "absent"],
    ["water", "no_reads", "", "", ""],
    ["bad", "failed", "", "", ""],
]


def screened(server, kind="screen"):
    files = [("files", (f"{name}.fa", text)) for name, text in SAMPLES.items()] + [("sample_sheet", ("s.csv", SHEET))]
    files += [("references", ("genes.fa", GENES))] * (kind == "screen")
    return expect(202, server.post(f"/v1/batches?wait={PATIENCE}", files=files, data={"kind": kind}))["id"]


def table(text):
    return list(csv.reader(io.StringIO(text)))


def test_a_cell_of_an_alternative_stands_for_the_row_that_names_it(server):
    path = f"/v1/batches/{screened(server)}"
    _, *borrowed = server.get(f"{path}/plot?format=json").json()["marks"]
    assert [mark["filter"] for mark in borrowed] == [["sample==unsure", "alternatives~one-2"]]
    found = server.get(f"{path}/findings", params={"filter": borrowed[0]["filter"], "columns": "gene,call"})
    assert table(found.text) == [["gene", "call"], ["one-1", "ambiguous"]]


def test_findings_and_matrix(server):
    path = f"/v1/batches/{screened(server)}"
    assert table(server.get(f"{path}/matrix").text) == MATRIX
    found = server.get(f"{path}/findings?format=json").json()
    assert [(row["sample"], row["status"], row["gene"], row["sequence"]) for row in found] == [
        ("both", "succeeded", "one-1", "c1"),
        ("both", "succeeded", "status", "c2"),
        ("both", "succeeded", "status", "c3"),
        ("other", "succeeded", "status", "c"),
        ("other", "succeeded", "one-2", "one-2"),
        ("unsure", "succeeded", "one-1", "c"),
        ("clean", "succeeded", None, None),
        ("water", "no_reads", None, None),
        ("bad", "failed", None, None),
    ]
    drawn = server.get(f"{path}/plot").text
    assert all(f">{text}<" in drawn for text in (*SAMPLES, "one-2", "ambiguous", "no result"))
    assert "are for screen" in expect(404, server.get(f"/v1/batches/{screened(server, 'kmers')}/matrix"))["detail"]


def test_the_command_line(server, seqwarp, tmp_path):
    seqwarp.env |= {"SEQWARP_URL": str(server.base_url), "SEQWARP_API_KEY": server.headers["Authorization"].split()[1]}
    for name, text in {"genes.fa": GENES, "s.csv": SHEET, **{f"{name}.fa": SAMPLES[name] for name in SAMPLES}}.items():
        (tmp_path / name).write_text(text)
    seqwarp("batch screen --references genes.fa --sheet s.csv --table matrix -o m.csv", status=1)
    assert table((tmp_path / "m.csv").read_text()) == MATRIX


@pytest.mark.browser
def test_the_dashboard(server):
    batch = screened(server)
    with chromium() as browser, watched_page(browser, server) as page:
        page.request.post("/v1/session", data={"key": server.headers["Authorization"].split()[1]})
        page.goto(f"/#/batches/{batch}")
        assert f"/v1/batches/{batch}/plot" in picture(page).get_attribute("src")
        press(page, "Matrix")
        with page.expect_download() as started:
            page.locator("footer", has_text=f"Download {len(SAMPLES)} rows").get_by_role("link", name="CSV").click()
        assert table(started.value.path().read_text()) == MATRIX
