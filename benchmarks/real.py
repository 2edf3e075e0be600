"""Real reads and proteins, from Debian's seqkit-examples and mmseqs2-examples."""

import gzip
import os
from pathlib import Path

DOCS = Path(os.environ.get("DEBIAN_DOCS", "/usr/share/doc"))

_CDNA_PRIMERS = ">SSP\nTTTCTGTTGGTGCTGATATTGCTGGG\n>VNP\nACTTGCCTGTCGCTCTATCTTC\n"


def nanopore(out: Path, seed: int, scale: float) -> None:
    """5,000 cDNA reads, and the primers at their ends."""
    _unpack("seqkit-examples", "seqkit-examples/tests/pcs109_5k.fq.gz", out / "reads.fq")
    (out / "primers.fa").write_text(_CDNA_PRIMERS)


def uniprot(out: Path, seed: int, scale: float) -> None:
    """500 queries and 20,000 targets."""
    _unpack("mmseqs2-examples", "mmseqs2/example-data/QUERY.fasta.gz", out / "queries.fa")
    _unpack("mmseqs2-examples", "mmseqs2/example-data/DB.fasta.gz", out / "targets.fa")


def _unpack(package: str, name: str, to: Path) -> None:
    if not (DOCS / name).exists():
        raise FileNotFoundError(f"{DOCS} lacks {name}: install {package}, or set DEBIAN_DOCS")
    to.write_bytes(gzip.decompress((DOCS / name).read_bytes()))
