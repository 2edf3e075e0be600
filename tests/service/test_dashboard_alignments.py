"""One alignment, letter by letter, in the dashboard."""

import pytest

from tests.support.browser import figures, press, rows, show_alignments, show_job
from workers.engine.kinds.synthetic import fasta, reverse_complement

pytestmark = pytest.mark.browser


def test_an_alignment_reads_letter_by_letter(page, server):
    left, right = "GATTACAGGCTTAACCGTAGCATGCAAGTC", "TCCGATAGGCTAAGTTCGACCATGTGACTA"
    query = reverse_complement(f"GGGGG{left}{right[:15]}A{right[16:]}GG")
    files = {"queries": fasta({"q": query}), "targets": fasta({"t": f"CCCCCCCCCC{left}AAA{right}CC"})}
    show_job(page, server, "align", files, strand="both", keep_letters=True)
    press(page, "View")
    assert page.locator(".alignment").text_content().splitlines() == [
        f"Query  62 {left}---{right[:15]}A{right[16:]} 3",
        f"          {'|' * 30}   {'|' * 15} {'|' * 14}",
        f"Target 11 {left}AAA{right} 73",
    ]


def test_a_protein_alignment_has_positives_and_bits(page, server):
    # In BLOSUM62, I and V score 3, K and R 2, and A and D -2.
    show_alignments(page, server, "align", {"q": "WHWICWAWKCWF"}, {"t": "WHWVCWDWRCWF"})
    press(page, "View")
    shown = figures(page)
    assert [shown[name] for name in ("Score", "Bits", "Identity", "Positives")] == ["90", "39.3", "75%", "11 (91.7%)"]
    assert page.locator(".alignment").text_content().splitlines()[1].strip() == "|||+|| |+|||"


PEPTIDE = "MWHCYFDEKNQIPRSTVWAGLMCHYW"
CODONS = "ATG TGG CAT TGT TAT TTT GAT GAA AAA AAT CAA ATT CCT CGT TCT ACT GTT TGG GCT GGT CTT ATG TGT CAT TAT TGG"
GENE = CODONS.replace(" ", "")
CONTIG = reverse_complement(f"TAATAA{GENE}TAATAATAAT")


@pytest.mark.parametrize(
    ("query", "target", "lines", "has_positives"),
    [
        (CONTIG, PEPTIDE, [f"Query  88 {PEPTIDE} 11", f"Target  1 {PEPTIDE} 26"], True),
        (PEPTIDE, CONTIG, [f"Query   1 {PEPTIDE} 26", f"Target 88 {PEPTIDE} 11"], True),
        (CONTIG, GENE, [f"Query  88 {GENE} 11", f"Target  1 {GENE} 78"], False),
    ],
    ids=["blastx", "tblastn", "blastn"],
)
def test_dna_on_the_minus_strand_counts_down_in_bases(page, server, query, target, lines, has_positives):
    show_alignments(page, server, "search", {"q": query}, {"t": target})
    press(rows(page).first, "View")
    assert ("Positives" in figures(page)) == has_positives
    assert page.locator(".alignment").text_content().splitlines()[::2] == lines
