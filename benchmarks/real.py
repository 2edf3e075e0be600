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


def unpack(real: Path, package: str, name: str) -> bytes:
    if not (found := next(real.rglob(name), None)):
        raise FileNotFoundError(f"{real} lacks {name}: install {package}, or give --real a folder that has the file")
    return gzip.decompress(found.read_bytes())
