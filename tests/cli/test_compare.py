from Bio import Align, SeqIO

COMPARE = "run compare --queries assembly.fa --targets reference.fa"


def test_biopython_reads_the_maf_and_each_format_has_its_own_minus_strand(seqwarp, tmp_path):
    records = {}
    for name in "assembly.fa", "reference.fa":
        records |= SeqIO.to_dict(SeqIO.parse(tmp_path / name, "fasta"))
    seqwarp(f"{COMPARE} -o out.maf")
    lines = [line.split("\t") for line in seqwarp(f"{COMPARE} --format paf").stdout.decode().splitlines()]
    assert {line[4] for line in lines} == {"+", "-"}

    for block, line in zip(Align.parse(tmp_path / "out.maf", "maf"), lines, strict=True):
        query, query_length, query_start, query_end, strand, target, target_length, *target_span = line[:9]
        assert [(record.id, len(record)) for record in block.sequences] == [
            (target, int(target_length)),
            (query, int(query_length)),
        ]
        # Biopython turns MAF's coordinates into those of the forward strand, which PAF has.
        query_span = [query_start, query_end] if strand == "+" else [query_end, query_start]
        assert block.coordinates[:, [0, -1]].astype(str).tolist() == [target_span, query_span]
        from_files = Align.Alignment([records[name].seq.upper() for name in (target, query)], block.coordinates)
        assert (from_files[0], from_files[1]) == (block[0], block[1])
        assert (from_files.counts().identities, from_files.length) == (int(line[9]), int(line[10]))
        assert f"AS:i:{block.score:.0f}" in line
