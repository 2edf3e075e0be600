"""What `search` and its peers find among real sequences, and in how long, as Markdown tables."""

import gzip
import shutil
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator, default_rng

from benchmarks import host
from benchmarks.report import markdown_heading, markdown_row
from benchmarks.searchers import WITH_DNA_TARGETS, Hit, Hits, Search, Searcher, blast, diamond, mmseqs, seqwarp
from benchmarks.workloads import Letters, draw, fasta
from workers.engine.kinds.search.spec import SearchParams

MAX_EVALUE, STRONG_EVALUE = SearchParams().max_evalue, 1e-10
CHANCE_EVALUES = 0.01, 1
STRETCH_LETTERS = b"Q", b"N", b"S", b"P", b"DE", b"EK", b"GS", b"AP", b"RS", b"PST"
STRETCH_BASES = b"A", b"AT", b"AG", b"GC"
STRETCH_LENGTH = 40


def parse_flags() -> Namespace:
    parser = ArgumentParser(
        "python -m benchmarks.recall", description=__doc__, formatter_class=ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("program", choices=["blastp", "blastx", "tblastn", "blastn"])
    add("queries", type=Path, help="FASTA, plain or .gz")
    add("targets", type=Path, nargs="+", help="likewise")
    add("--device", help="as for `seqwarp run`")
    add("--pieces", type=int, metavar="LETTERS", help="cut the queries into pieces of this length")
    add("--every", type=int, default=1, metavar="N", help="take every Nth query or piece")
    add("--peers", action="store_true", help="also run DIAMOND and MMseqs2")
    add("--chance", action="store_true", help="instead count the hits of shuffled and reversed queries")
    args = parser.parse_args()
    for program in args.program, *["diamond", "mmseqs"] * args.peers:
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH")
    return args


def read_records(path: Path) -> list[Letters]:
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [np.frombuffer(b"".join(record.partition(b"\n")[2].split()), np.uint8) for record in text.split(b"\n>")]


def write_records(path: Path, records: Iterable[Letters]) -> Path:
    """Under plain names, since each program shortens UniProt's in its own way."""
    path.write_bytes(fasta(path.name[0], records))
    return path


def with_stretch(rng: Generator, query: Letters, is_dna: bool) -> Letters:
    choices, length = (STRETCH_BASES, 3 * STRETCH_LENGTH) if is_dna else (STRETCH_LETTERS, STRETCH_LENGTH)
    letters = np.frombuffer(choices[rng.integers(len(choices))], np.uint8)
    return np.insert(query, rng.integers(len(query) + 1), draw(rng, letters, length))


def print_table(titles: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    print(f"\n{markdown_heading(titles)}", flush=True)
    for row in rows:
        print(markdown_row(row), flush=True)


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.2%} of {len(flags):,}" if flags else "none"


def print_recall(search: Search, truth: Hits, found: Iterable[tuple[str, Hits]]) -> None:
    """Between proteins, a hit is a pair. With DNA, it is a place in both."""

    def recall(hits: Hits, limit: float) -> str:
        if search.program == "blastp":
            return share([pair in hits.by_pair for pair, own in truth.by_pair.items() if own[0].evalue <= limit])
        return share([any(own.meets(hit) for own in hits.beside(hit)) for hit in truth if hit.evalue <= limit])

    limits = STRONG_EVALUE, search.max_evalue
    rows = ([name, *(recall(hits, limit) for limit in limits), f"{hits.seconds:.1f} s"] for name, hits in found)
    print_table([f"Finds of {search.program}'s hits", *(f"E ≤ {limit}" for limit in limits), "Time"], rows)


def print_statistics(ours: Hits, theirs: Hits) -> None:
    same: list[tuple[Hit, Hit]] = [(own, hit) for hit in theirs for own in ours.beside(hit) if own[:4] == hit[:4]]
    # Each program prints 0 below 1e-180.
    ratios = [max(own.evalue, 1e-180) / max(hit.evalue, 1e-180) for own, hit in same]
    rows = [
        ("Alignments", f"{len(same):,} of its {len(theirs):,}"),
        ("Equal bit scores", share([own.bits == hit.bits for own, hit in same])),
        ("E-values within 5%", share([abs(ratio - 1) <= 0.05 for ratio in ratios])),
        ("Our E-value over BLAST's", f"{min(ratios, default=1):.3g} to {max(ratios, default=1):.3g}"),
    ]
    print_table(["Against BLAST with plain statistics", "With the same places, mismatches and gaps"], rows)


def print_chance_hits(searchers: Mapping[str, Searcher], searches: Sequence[Search], count: int) -> None:
    cases = [search._replace(max_evalue=evalue) for search in searches for evalue in CHANCE_EVALUES]
    rows = [["Expected", *(f"{count * case.max_evalue:g}" for case in cases)]]
    rows += ([name, *(f"{len(run(case)):,}" for case in cases)] for name, run in searchers.items())
    print_table(["Hits by chance", *(f"{case.queries.stem.title()}, E ≤ {case.max_evalue}" for case in cases)], rows)


def main(args: Namespace, folder: Path) -> None:
    program, records = args.program, read_records(args.queries)
    if size := args.pieces:
        records = [record[at : at + size] for record in records for at in range(0, len(record) - size + 1, size)]
    records, targets = records[:: args.every], [record for path in args.targets for record in read_records(path)]
    files = write_records(folder / "queries.fa", records), write_records(folder / "targets.fa", targets)
    search = Search(program, *files, MAX_EVALUE)
    print(f"{len(records):,} queries, {len(targets):,} targets; host: {host.describe()}.", flush=True)

    flags = [f"--device={args.device}"] if args.device else []
    flags += [f"--max-hits={SearchParams().max_hits}"] * args.chance  # with more, `fast` aligns every target
    task = ["-task", "blastn"] if program == "blastn" else []
    searchers = {"seqwarp": seqwarp(*flags), "BLAST": blast(*task)}
    if program == "blastp":
        searchers["seqwarp, `seeded`"] = seqwarp(*flags, "--mode=seeded")
    if args.peers:
        if program not in WITH_DNA_TARGETS:
            searchers |= {"DIAMOND": diamond(), "DIAMOND `--sensitive`": diamond("--sensitive")}
        searchers["MMseqs2"] = mmseqs()
    if args.chance:
        rng, is_dna = default_rng(14), program in ("blastx", "blastn")
        shuffled = [rng.permutation(record) for record in records]
        decoys = {
            "shuffled": shuffled,
            "stretch": [with_stretch(rng, record, is_dna) for record in shuffled],
            "reversed": [record[::-1] for record in records],
        }
        searches = [search._replace(queries=write_records(folder / f"{name}.fa", own)) for name, own in decoys.items()]
        print_chance_hits({"seqwarp, `mask=false`": seqwarp(*flags, "--no-mask")} | searchers, searches, len(records))
        return
    found = {name: run(search) for name, run in searchers.items()}
    print_recall(search, found["BLAST"], found.items())
    plain = ["-comp_based_stats", "0", "-seg", "no", *["-sum_stats", "false"] * (program != "blastp")]
    print_statistics(found["seqwarp"], found["BLAST"] if task else blast(*plain)(search))


if __name__ == "__main__":
    given = parse_flags()
    with TemporaryDirectory() as scratch:
        main(given, Path(scratch))
