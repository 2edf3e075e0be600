"""Real reads and proteins, from Debian's seqkit-examples and mmseqs2-examples."""

import gzip
import os
from pathlib import Path

DOCS = Path(os.environ.get("DEBIAN_DOCS", "/usr/share/doc"))

_CDNA_PRIMERS = ">SSP\nTTTCTGTTGGTGCTGATATTGCTGGG\n>VNP\nACTTGCCTGTCGCTCTATCTTC\n"


def nanopore(out: Path, seed: int, scale: float) -> None:
    """5,000 cDNA reads, and the primers at their ends."""
    (out / "reads.fq").write_bytes(_unpack("seqkit-examples", "seqkit-examples/tests/pcs109_5k.fq.gz"))
    (out / "primers.fa").write_text(_CDNA_PRIMERS)


def uniprot(out: Path, seed: int, scale: float) -> None:
    """500 queries and 20,000 targets, numbered like those of other workloads. A scale under 1 takes fewer queries."""
    for role, name, share in ("queries", "QUERY", scale), ("targets", "DB", 1):
        records = _unpack("mmseqs2-examples", f"mmseqs2/example-data/{name}.fasta.gz")[1:].split(b"\n>")
        kept = enumerate(records[:: max(round(1 / share), 1)])
        lines = (b">%s%d %s\n" % (role[0].encode(), number, record.rstrip()) for number, record in kept)
        (out / f"{role}.fa").write_bytes(b"".join(lines))


def _unpack(package: str, name: str) -> bytes:
    if not (DOCS / name).exists():
        raise FileNotFoundError(f"{DOCS} lacks {name}: install {package}, or set DEBIAN_DOCS")
    return gzip.decompress((DOCS / name).read_bytes())
