"""A batch of `search`, whose samples are reads."""

from benchmarks.service import PATIENCE
from tests.support.harness import expect
from tests.support.lims import fastq
from workers.engine.kinds.synthetic import Synthetic, fasta, reverse_complement


def test_each_sample_s_reads_meet_one_database(server):
    draw = Synthetic(1)
    protein = draw.protein(100)
    gene, noise = draw.gene(protein), draw.dna(150)
    parts = [
        ("sample_sheet", ("sheet.csv", b"sample,fastq_1\na,a.fq.gz\nb,b.fq.gz\n")),
        ("targets", ("proteins.fa", fasta({"enzyme": protein}))),
        ("files", ("a.fq.gz", fastq(gene[1:151], noise, reverse_complement(gene[120:270])))),
        ("files", ("b.fq.gz", fastq(noise))),
    ]
    batch = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", data={"kind": "search"}, files=parts))
    rows = expect(200, server.get(f"/v1/batches/{batch['id']}/export", params={"format": "json"}))
    assert [(row["program"], row["queries"], row["queries_with_hits"]) for row in rows] == [
        ("blastx", 3, 2),
        ("blastx", 1, 0),
    ]
    lines = server.get(f"/v1/jobs/{rows[0]['job']}/result", params={"format": "blast6"}).text.splitlines()
    assert [line.split("\t")[6:10] for line in lines] == [["3", "149", "2", "50"], ["150", "1", "41", "90"]]
