"""Plant SNPs in draft assemblies of real genomes, and count those that `compare` finds, misses and invents.

A draft is made as a short-read assembler would leave it. It breaks at each long repeat, of which one copy is kept as a
contig, and at some other places, where half of the neighbours overlap. It has runs of N of roughly the right length.
"""

import csv
import random
import subprocess
from argparse import ArgumentParser
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.real import DEBIAN_DOCS, unpack
from benchmarks.service import SEQWARP

STRAINS = ("MG1655-K12", "COL", "G27", "O395")
REPEAT_WORD, LONG_REPEAT, OVERLAP = 32, 500, 77
"""A base is in a repeat if a word that holds it occurs twice. Contigs reach `OVERLAP` into a long one."""
SNPS, INDELS, HOLES, BREAKS, SNPS_NEAR_EACH = 1000, 100, 20, 40, 20
NEAR = 50
ANYWHERE, REPEATED = "anywhere", "in a repeat"
_COMPLEMENTS = str.maketrans("ACGT", "TGCA")


class Change(NamedTuple):
    at: int
    ref: str
    alt: str


@dataclass(frozen=True)
class Draft:
    contigs: list[str]
    changes: list[Change]
    snps: dict[Change, str]
    """Those that the contigs have, each with where it was planted."""


def mirrored(bases: str) -> str:
    return bases.translate(_COMPLEMENTS)[::-1]


def repeated_bases(genome: str) -> NDArray[np.bool_]:
    starts = range(len(genome) - REPEAT_WORD + 1)
    ahead, back = (
        np.fromiter((hash(strand[at : at + REPEAT_WORD]) for at in starts), np.int64)
        for strand in (genome, mirrored(genome))
    )
    _, words, counts = np.unique(np.minimum(ahead, back[::-1]), return_inverse=True, return_counts=True)
    return np.convolve(counts[words] > 1, np.ones(REPEAT_WORD)) > 0


def changed(genome: str, changes: list[Change], start: int, end: int) -> str:
    """That stretch, with the changes that start in it."""
    bases = list(genome[start:end])
    for at, ref, alt in changes[bisect_left(changes, (start,)) : bisect_left(changes, (end,))]:
        own = at - start
        bases[own] = alt + bases[own][1:] if alt[0] != ref[0] else bases[own] + alt[1:]
        bases[own + 1 : own + len(ref)] = [""] * (len(ref) - 1)
    return "".join(bases)


def make_draft(rng: random.Random, genome: str, is_repeat: NDArray[np.bool_]) -> Draft:
    def places(count: int) -> list[int]:
        return rng.sample(range(1000, len(genome) - 1000, 500), count)

    def bases(count: int) -> str:
        return "".join(rng.choices("ACGT", k=count))

    repeats = np.flatnonzero(np.diff(is_repeat, prepend=False, append=False)).reshape(-1, 2).tolist()
    long = [(start, end) for start, end in repeats if end - start >= LONG_REPEAT]
    free = [at for at in places(INDELS + HOLES + BREAKS) if not is_repeat[at - OVERLAP : at + 2 * OVERLAP].any()]
    breaks, holes, indels = free[:BREAKS], free[BREAKS : BREAKS + HOLES], free[BREAKS + HOLES :]
    joints = [(start + OVERLAP, end - OVERLAP) for start, end in long]
    joints += [(at + rng.choice([0, OVERLAP]), at) for at in breaks]
    edges = [0, *(edge for joint in sorted(joints) for edge in joint), len(genome)]
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    for start, end in long:
        word = genome[(start + end) // 2 :][:REPEAT_WORD]
        if word not in genome[:start] and mirrored(word) not in genome[:start]:
            spans.append((start, end))

    gaps = [Change(at, genome[at : at + rng.randint(1, 200)], "") for at in holes]
    gaps = [gap._replace(alt="N" * max(len(gap.ref) + rng.choice([0, 0, -20, 20]), 1)) for gap in gaps]
    for at in indels:
        size = rng.choice([1, 1, 1, 2, 3, 7, 20, 100])
        deletion, insertion = (genome[at : at + 1 + size], genome[at]), (genome[at], genome[at] + bases(size))
        gaps.append(Change(at, *rng.choice([deletion, insertion])))
    beside: dict[str, list[Any]] = {
        "near a contig's end": [(at, at) for at in breaks],
        "near N": [(gap.at, gap.at + len(gap.ref)) for gap in gaps[: len(holes)]],
        "near an indel": [(gap.at, gap.at + len(gap.ref)) for gap in gaps[len(holes) :]],
        "near a repeat": repeats,
    }
    sites = dict.fromkeys(rng.sample(range(len(genome)), SNPS), ANYWHERE)
    for where, features in beside.items():
        for start, end in rng.sample(features, min(SNPS_NEAR_EACH, len(features))):
            sites[rng.choice([start - 1 - rng.randrange(NEAR), end + rng.randrange(NEAR)]) % len(genome)] = where
    taken = {at for gap in gaps for at in range(gap.at, gap.at + len(gap.ref))}
    snps = {
        Change(at, genome[at], rng.choice("ACGT".replace(genome[at], ""))): REPEATED if is_repeat[at] else where
        for at, where in sites.items()
        if at not in taken and genome[at] in "ACGT"
    }
    changes = sorted([*gaps, *snps])
    return Draft([changed(genome, changes, *span) for span in spans] + [bases(30_000)], changes, snps)


def write_shuffled(rng: random.Random, path: Path, contigs: list[str]) -> None:
    strands = (rng.choice([contig, mirrored(contig)]) for contig in rng.sample(contigs, len(contigs)))
    path.write_text("".join(f">{path.stem}_{number}\n{contig}\n" for number, contig in enumerate(strands)))


def table(name: str, queries: list[Path], target: Path, report: str) -> Iterator[dict[str, str]]:
    flags = [*(f"--queries={path}" for path in queries), f"--targets={target}", f"--report={report}"]
    command = [*SEQWARP, "run", "compare", *flags, "--keep-variants", f"--table={name}"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return csv.DictReader(lines, delimiter="\t")


def call(queries: list[Path], target: Path, report: str) -> dict[str, list[Change]]:
    calls = defaultdict(list)
    for row in table("variants", queries, target, report):
        calls[row["file"]].append(Change(int(row["position"]), row["ref"], row["alt"]))
    return calls


def judge(genome: str, draft: Draft, calls: list[Change]) -> Iterator[tuple[str, str, Change]]:
    """Each SNP's fate, and where it lies. Beside an indel, other calls that spell the same bases are right too."""
    called = set(calls)
    calls = sorted(calls)

    def spells_the_same(at: int) -> bool:
        span = max(at - 5 * NEAR, 0), at + 5 * NEAR
        return changed(genome, calls, *span) == changed(genome, draft.changes, *span)

    for snp, where in draft.snps.items():
        yield "found" if snp in called or spells_the_same(snp.at) else "missed", where, snp
    for snp in called - draft.snps.keys():
        if len(snp.ref) == len(snp.alt) and not spells_the_same(snp.at):
            yield "false", ANYWHERE, snp


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.drafts", description=__doc__)
    parser.add_argument("strains", nargs="*", default=STRAINS, help="of ragout-examples; its first record is taken")
    parser.add_argument("--drafts", type=int, default=5, help="of each")
    parser.add_argument("--report", choices=["best", "all"], default="best")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--real", type=Path, default=DEBIAN_DOCS, metavar="DIR", help="has the real data")
    args = parser.parse_args()
    for strain in args.strains:
        record = unpack(args.real, "ragout-examples", f"{strain}.fasta.gz").decode().split("\n>")[0]
        rng, genome = random.Random(args.seed), "".join(record.splitlines()[1:]).upper()
        is_repeat, fates = repeated_bases(genome), Counter[tuple[str, str]]()
        drafts = [make_draft(rng, genome, is_repeat) for _ in range(args.drafts)]
        with TemporaryDirectory() as folder:
            paths = [Path(folder, f"draft{number}.fa") for number in range(args.drafts + 1)]
            for path, draft in zip(paths, [*drafts, drafts[0]], strict=True):
                write_shuffled(rng, path, draft.contigs)
            (target := Path(folder, "target.fa")).write_text(f">{strain}\n{genome}\n")
            calls, regions = call(paths, target, args.report), list(table("regions", paths, target, args.report))
        hidden = 0
        for path, draft in zip(paths, drafts, strict=False):
            spans = [range(int(row["start"]), int(row["end"])) for row in regions if row["file"] == path.name]
            for fate, where, snp in judge(genome, draft, calls[path.name]):
                fates[fate, where] += 1
                hidden += fate == "missed" and any(snp.at in span for span in spans)
        found = {
            where: f"{fates['found', where]:,} of {fates['found', where] + fates['missed', where]:,}"
            for _, where in sorted(fates)
        }
        is_same = calls[paths[0].name] == calls[paths[-1].name]
        wrong = f"false: {fates['false', ANYWHERE]}; missed within regions: {hidden}"
        print(strain, found, f"{wrong}; the same in another order: {is_same}", flush=True)


if __name__ == "__main__":
    main()
