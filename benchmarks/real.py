"""Real reads, proteins and genomes, from Debian's packages of examples."""

import gzip
from pathlib import Path

DEBIAN_DOCS = Path("/usr/share/doc")
STRAINS = ("MG1655-K12", "DH1", "COL", "N315")
"""ragout-examples has these from GenBank and RefSeq."""

_CDNA_PRIMERS = ">SSP\nTTTCTGTTGGTGCTGATATTGCTGGG\n>VNP\nACTTGCCTGTCGCTCTATCTTC\n"


def cdna(out: Path, seed: int, scale: float, real: Path) -> None:
    """5,000 cDNA reads, and the primers at their ends."""
    (out / "reads.fq").write_bytes(unpack(real, "seqkit-examples", "pcs109_5k.fq.gz"))
    (out / "primers.fa").write_text(_CDNA_PRIMERS)


def uniprot(out: Path, seed: int, scale: float, real: Path) -> None:
    """500 queries and 20,000 targets, numbered like those of other workloads. A scale under 1 takes fewer queries."""
    for role, name, share in ("queries", "QUERY", scale), ("targets", "DB", 1):
        records = unpack(real, "mmseqs2-examples", f"{name}.fasta.gz")[1:].split(b"\n>")
        kept = enumerate(records[:: max(round(1 / share), 1)])
        lines = (b">%s%d %s\n" % (role[0].encode(), number, record.rstrip()) for number, record in kept)
        (out / f"{role}.fa").write_bytes(b"".join(lines))


def bacteria(out: Path, seed: int, scale: float, real: Path) -> None:
    for strain in STRAINS:
        (out / f"{strain}.fa").write_bytes(unpack(real, "ragout-examples", f"{strain}.fasta.gz"))


def cholera(out: Path, seed: int, scale: float, real: Path) -> None:
    """A draft of V. cholerae in 1,407 contigs, another strain's genome, and that genome in stretches of 1 kb."""
    (out / "draft.fa").write_bytes(unpack(real, "ragout-examples", "h1_contigs.fasta.gz"))
    (out / "reference.fa").write_bytes(text := unpack(real, "ragout-examples", "O1_biovar.fasta.gz"))
    bases = b"".join(line for line in text.splitlines() if not line.startswith(b">"))
    stretches = (b">at%d\n%s\n" % (at, bases[at : at + 1000]) for at in range(0, len(bases) - 1000, 1000))
    (out / "stretches.fa").write_bytes(b"".join(stretches))


def ribosomal(out: Path, seed: int, scale: float, real: Path) -> None:
    """2,500 Illumina pairs of 16S amplicons."""
    for mate in 1, 2:
        (out / f"R{mate}.fq").write_bytes(unpack(real, "seqkit-examples", f"reads_{mate}.fq.gz"))


def unpack(real: Path, package: str, name: str) -> bytes:
    if not (found := next(real.rglob(name), None)):
        raise FileNotFoundError(f"{real} lacks {name}: install {package}, or give --real a folder that has the file")
    return gzip.decompress(found.read_bytes())
