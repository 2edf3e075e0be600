"""ANI of real strains by `compare`, by dnadiff and by skani, as a Markdown table. It needs MUMmer and pyskani."""

import re
import subprocess
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.real import DEBIAN_DOCS, unpack
from benchmarks.service import SEQWARP

PAIRS = (
    ("E. coli", "MG1655-K12", "DH1"),
    ("S. aureus", "COL", "USA300_FPR3757"),
    ("V. cholerae", "H1", "O1_Inaba"),
    ("V. cholerae", "H1", "O395"),
    ("S. aureus", "COL", "N315"),
    ("S. aureus", "COL", "JKD6008"),
    ("S. aureus", "COL", "RF122"),
    ("H. pylori", "SJM180", "G27"),
    ("H. pylori", "G27", "Puno120"),
    ("H. pylori", "Gambia94_24", "Puno120"),
)


def by_seqwarp(target: Path, query: Path, report: str) -> float:
    flags = [f"--targets={target}", f"--queries={query}", f"--report={report}", "--no-keep-letters", "--table=genomes"]
    run = subprocess.run([*SEQWARP, "run", "compare", *flags], check=True, stdout=subprocess.PIPE, text=True)
    return 100 * float(run.stdout.splitlines()[1].split("\t")[1])


def by_dnadiff(target: Path, query: Path) -> float:
    """The report's first identity is that of the one-to-one alignments."""
    subprocess.run(["dnadiff", target.name, query.name], cwd=target.parent, check=True, capture_output=True)
    return float(re.findall(r"AvgIdentity +(\S+)", (target.parent / "out.report").read_text())[0])


def by_skani(target: Path, query: Path) -> float:
    def contigs(path: Path) -> list[bytes]:
        return [b"".join(record.splitlines()[1:]) for record in path.read_bytes().split(b"\n>")]

    database = import_module("pyskani").Database()
    database.sketch("target", *contigs(target))
    return 100 * float(database.query("query", *contigs(query))[0].identity)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.ani", description=__doc__)
    parser.add_argument("--real", type=Path, default=DEBIAN_DOCS, metavar="DIR", help="has ragout-examples' files")
    real = parser.parse_args().real
    print("| Target, query | `all` | `best` | dnadiff | skani |\n| --- | --- | --- | --- | --- |")
    for species, *strains in PAIRS:
        with TemporaryDirectory() as folder:
            target, query = paths = [Path(folder, f"{strain}.fa") for strain in strains]
            for path in paths:
                path.write_bytes(unpack(real, "ragout-examples", f"{path.stem}.fasta.gz"))
            figures = [by_seqwarp(target, query, report) for report in ("all", "best")]
            figures += [by_dnadiff(target, query), by_skani(target, query)]
        print(f"| {species} {', '.join(strains)} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
