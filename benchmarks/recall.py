"""What `search` finds among real proteins, such as those of Debian's mmseqs2-examples, as Markdown tables."""

import gzip
import math
import shutil
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator, default_rng

from benchmarks import host
from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.report import markdown_heading, markdown_row
from benchmarks.searchers import PEER_MAX_HITS, Hits, Searcher, blastp, mmseqs, seqwarp
from benchmarks.workloads import Letters, draw, fasta
from workers.engine.kinds.search.spec import SearchParams

MAX_EVALUE = SearchParams().max_evalue
BANDS = {"All": (-1, math.inf), "E ≤ 1e-10": (-1, 1e-10), "1e-10 < E": (1e-10, math.inf)}
CHANCE_EVALUES = 0.01, 1
STRETCH_LETTERS = b"Q", b"N", b"S", b"P", b"DE", b"EK", b"GS", b"AP", b"RS", b"PST"
STRETCH_LENGTH = 40
PLAIN_BLASTP = "blastp -comp_based_stats 0"


def parse_flags() -> Namespace:
    parser = ArgumentParser(
        "python -m benchmarks.recall", description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("queries", type=Path, help="FASTA, plain or .gz")
    add("database", type=Path, help="likewise; it is mixed into the `search` targets, or stands alone at --scale 0")
    add_input_flags(parser)
    add("--device", help="as for `seqwarp run`")
    add("--every", type=int, default=1, metavar="N", help="take every Nth query")
    add("--blastp", action="store_true", help="also run blastp, and compare bit scores and E-values")
    add("--mmseqs", action="store_true", help="also run MMseqs2")
    add("--shuffled", action="store_true", help="also count the hits of shuffled and reversed queries")
    args = parser.parse_args()
    for program in "blastp", "mmseqs":
        if getattr(args, program) and not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    return args


def read_proteins(path: Path) -> list[Letters]:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [np.frombuffer(b"".join(record.partition(b"\n")[2].split()), np.uint8) for record in text.split(b"\n>")]


def write_proteins(path: Path, proteins: Iterable[Letters]) -> Path:
    """Under plain names, since each program shortens UniProt's in its own way."""
    path.write_bytes(fasta(path.name[0], proteins))
    return path


def standard_targets(args: Namespace) -> list[Letters]:
    if not args.scale:
        return []
    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    inputs.make(["search"])["search"].result()
    return read_proteins(inputs.path("search/targets.fa"))


def with_stretch(rng: Generator, protein: Letters) -> Letters:
    letters = np.frombuffer(STRETCH_LETTERS[rng.integers(len(STRETCH_LETTERS))], np.uint8)
    return np.insert(protein, rng.integers(len(protein) + 1), draw(rng, letters, STRETCH_LENGTH))


def print_table(titles: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    print(f"\n{markdown_heading(titles)}", flush=True)
    for row in rows:
        print(markdown_row(row), flush=True)


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.2%} of {len(flags):,}" if flags else "none"


def print_recall(title: str, truth: Hits, found: Mapping[str, Hits]) -> None:
    bands = [[pair for pair in truth if low < truth[pair].evalue <= high] for low, high in BANDS.values()]
    rows = (
        [name, *(share([pair in hits for pair in band]) for band in bands), f"{len(hits.keys() - truth.keys()):,}"]
        for name, hits in found.items()
    )
    print_table([f"Finds of {title}'s hits", *BANDS, "Other hits"], rows)


def print_statistics(ours: Hits, theirs: Hits) -> None:
    both = ((ours[pair], theirs[pair]) for pair in ours.keys() & theirs.keys())
    same = [(hit, other) for hit, other in both if hit.alignment == other.alignment]
    # Each program prints 0 below 1e-180.
    ratios = [max(hit.evalue, 1e-180) / max(other.evalue, 1e-180) for hit, other in same]
    rows = [
        ("Equal bit scores", share([hit.bits == other.bits for hit, other in same])),
        ("E-values within a factor of 3", share([1 / 3 <= ratio <= 3 for ratio in ratios])),
        ("Our E-value over blastp's", f"{min(ratios, default=1):.3g} to {max(ratios, default=1):.3g}"),
    ]
    print_table([f"Against `{PLAIN_BLASTP}`", "Where the alignment is the same"], rows)


def print_chance_hits(searchers: Mapping[str, Searcher], queries: Sequence[Path], targets: Path, count: int) -> None:
    cases = [(path, evalue) for path in queries for evalue in CHANCE_EVALUES]
    rows = [["Expected", *(f"{count * evalue:g}" for _, evalue in cases)]]
    for name, search in searchers.items():
        rows.append([name, *(f"{len(search(path, targets, evalue)):,}" for path, evalue in cases)])
    print_table(["Hits by chance", *(f"{path.stem.title()}, E ≤ {evalue}" for path, evalue in cases)], rows)


def main(args: Namespace, folder: Path) -> None:
    rng = default_rng([args.seed, 14])
    proteins = read_proteins(args.queries)[:: args.every]
    database = read_proteins(args.database) + standard_targets(args)
    queries = write_proteins(folder / "queries.fa", proteins)
    targets = write_proteins(folder / "targets.fa", (database[i] for i in rng.permutation(len(database))))
    print(f"{len(proteins):,} queries, {len(database):,} targets; host: {host.describe()}.", flush=True)

    device = [f"--device={args.device}"] if args.device else []
    searchers = {"fast": seqwarp(*device)}
    if args.blastp:
        searchers |= {PLAIN_BLASTP: blastp("-comp_based_stats", "0"), "blastp": blastp()}
    if args.mmseqs:
        searchers |= {"mmseqs easy-search": mmseqs(), "mmseqs easy-search -s 7.5": mmseqs("-s", "7.5")}
    truth = seqwarp(*device, "--mode=exhaustive")(queries, targets, MAX_EVALUE)
    found = {name: search(queries, targets, MAX_EVALUE) for name, search in searchers.items()}
    print_recall("`exhaustive`", truth, found)
    if args.blastp:
        uncut = seqwarp(*device, f"--max-hits={PEER_MAX_HITS}")(queries, targets, MAX_EVALUE)
        print_recall("blastp", found["blastp"], {"fast": found["fast"], f"fast --max-hits {PEER_MAX_HITS}": uncut})
        print_statistics(truth, found[PLAIN_BLASTP])
    if args.shuffled:
        shuffled = [rng.permutation(protein) for protein in proteins]
        decoys = [
            write_proteins(folder / "shuffled.fa", shuffled),
            write_proteins(folder / "stretch.fa", (with_stretch(rng, protein) for protein in shuffled)),
            write_proteins(folder / "reversed.fa", (protein[::-1] for protein in proteins)),
        ]
        print_chance_hits({"fast --no-mask": seqwarp(*device, "--no-mask")} | searchers, decoys, targets, len(proteins))


if __name__ == "__main__":
    flags = parse_flags()
    with TemporaryDirectory() as scratch:
        main(flags, Path(scratch))
