"""How often `screen` names the right allele, when each of a database's is planted in a sample, as a Markdown table."""

import sys
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from benchmarks.report import markdown_heading, markdown_row
from benchmarks.workloads import DNA, Letters, draw, fasta, mutate
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute
from workers.engine.device import Device, open_device
from workers.engine.input.alphabets import BASE_SETS, COMPLEMENTS
from workers.engine.kinds.screen.spec import SCREEN, ScreenParams

FLANK, K = 500, 14
SAMPLE_GENES = 20
"""Of different families, as in a resistant isolate."""
VERDICTS = "named", "among the alternatives", "another allele", "missed", "other rows"

Sequencer = Callable[[Generator, Letters], Iterator[Letters]]


def either_strand(rng: Generator, letters: Letters) -> Letters:
    return letters if rng.random() < 0.5 else COMPLEMENTS[letters[::-1]]


def reads(depth: int, length: int, substitutions: float, indels: float) -> Sequencer:
    def sequence(rng: Generator, contig: Letters) -> Iterator[Letters]:
        for start in rng.integers(50 - length, len(contig) - 50, depth * (len(contig) + length - 100) // length):
            yield either_strand(rng, mutate(rng, contig[max(start, 0) : start + length], DNA, substitutions, indels))

    return sequence


SAMPLES: dict[str, tuple[str, Sequencer]] = {
    "assembly": ("An assembly", lambda rng, contig: iter([either_strand(rng, contig)])),
    "short": ("150-base reads, 30-fold, 0.5% errors", reads(30, 150, 0.005, 0)),
    "shallow": ("The same, 5-fold", reads(5, 150, 0.005, 0)),
    "long": ("3,000-base reads, 30-fold, 8% errors", reads(30, 3000, 0.03, 0.05)),
}


def read_alleles(paths: list[Path]) -> list[Letters]:
    records = (record for path in paths for record in path.read_bytes().upper().split(b"\n>"))
    return [np.frombuffer(b"".join(record.partition(b"\n")[2].split()), np.uint8) for record in records]


def kmers(allele: Letters) -> set[bytes]:
    texts = allele.tobytes(), COMPLEMENTS[allele[::-1]].tobytes()
    return {text[at : at + K] for text in texts for at in range(len(text) - K + 1)}


def unrelated_groups(alleles: list[Letters], waiting: list[int]) -> Iterator[list[int]]:
    """Within a group, an allele shares under a hundredth of its k-mers with the others."""
    words = {each: kmers(alleles[each]) for each in waiting}
    while waiting:
        group, seen = list[int](), set[bytes]()
        for each in waiting:
            if len(group) < SAMPLE_GENES and 100 * len(words[each] & seen) < len(words[each]):
                group.append(each)
                seen |= words[each]
        waiting = [each for each in waiting if each not in group]
        yield group


def with_relatives(alleles: list[Letters], group: list[int]) -> list[int]:
    """Those whose neighbour in the database has their length and differs in up to 3% of it, and those neighbours."""
    pairs = ((each, each - 1) for each in group if len(alleles[each]) == len(alleles[each - 1]) and each)
    return [
        each for one, other in pairs if 0 < np.mean(alleles[one] != alleles[other]) <= 0.03 for each in (one, other)
    ]


def planted(rng: Generator, allele: Letters, changes: float) -> Letters:
    """Between random flanks, with one of its bases for each ambiguous letter."""
    allowed = BASE_SETS[allele, None] >> np.arange(4) & 1
    bases = DNA[(allowed * rng.uniform(1, 2, allowed.shape)).argmax(axis=1)]
    sites = rng.permutation(len(bases))[: int(changes * len(bases))]
    bases[sites] = DNA[(DNA.searchsorted(bases[sites]) + rng.integers(1, 4, len(sites))) % 4]
    return np.concatenate([draw(rng, DNA, FLANK), bases, draw(rng, DNA, FLANK)])


def screen(device: Device, sample: Path, references: Path, params: ScreenParams) -> list[dict[str, Any]]:
    inputs = {
        "samples": [Input(sample.name, sample)],
        "references": [Input(references.name, references, str(references))],
    }
    rows: list[dict[str, Any]] = []
    execute(Job(SCREEN, inputs, params), device, lambda _, batch: rows.extend(batch.to_pylist()))
    return rows


def judge(rows: list[dict[str, Any]], truth: list[str]) -> dict[str, list[str]]:
    verdicts, left = (
        defaultdict(list),
        {number: [row["gene"], *row["alternatives"].split()] for number, row in enumerate(rows)},
    )
    for name in truth:
        names = left.pop(next((number for number in left if name in left[number]), -1), [])
        verdicts[VERDICTS[0 if names == [name] else 1 if names else 2]].append(name)
    wrong = verdicts[VERDICTS[2]]
    verdicts[VERDICTS[2]], verdicts[VERDICTS[3]] = wrong[: len(left)], wrong[len(left) :]
    verdicts[VERDICTS[4]] = [names[0] for names in left.values()][len(wrong) :]
    return verdicts


def main() -> None:
    parser = ArgumentParser(
        "python -m benchmarks.alleles", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("database", type=Path, nargs="+", help="FASTA, such as /usr/share/resfinder/db/*.fsa of Debian's resfinder-db")
    add("--samples", nargs="+", choices=SAMPLES, default=list(SAMPLES), help="what to plant them in")
    add("--every", type=int, default=1, metavar="N", help="plant every Nth allele")
    add("--changes", type=float, default=0, metavar="SHARE", help="of each allele's bases, to substitute")
    add("--pairs", action="store_true", help="plant a close allele of the same gene beside each")
    add("--misses", action="store_true", help="list the missed alleles and the other rows, numbered from 0")
    add("--device", default="auto", help="as for `seqwarp run`")
    args = parser.parse_args()

    alleles, device = read_alleles(args.database), open_device(args.device)
    groups = list(unrelated_groups(alleles, list(range(0, len(alleles), args.every))))
    groups = [with_relatives(alleles, group) for group in groups] if args.pairs else groups
    print(markdown_heading(["Sample", "Alleles", "Right", *(verdict.capitalize() for verdict in VERDICTS)]))
    with TemporaryDirectory() as folder:
        references, sample = Path(folder, "references.fa"), Path(folder, "sample.fa")
        references.write_bytes(fasta("allele", alleles))
        for name in args.samples:
            (title, sequencer), rng, counts = SAMPLES[name], default_rng(1), Counter[str]()
            params = ScreenParams(input="assembly" if name == "assembly" else "reads")
            for group in groups:
                records = (
                    record for each in group for record in sequencer(rng, planted(rng, alleles[each], args.changes))
                )
                sample.write_bytes(fasta("record", records))
                verdicts = judge(screen(device, sample, references, params), [f"allele{each}" for each in group])
                if args.misses and (misses := [name for each in VERDICTS[2:] for name in verdicts[each]]):
                    print(name, *misses, file=sys.stderr)
                counts.update({verdict: len(names) for verdict, names in verdicts.items()})
            total = sum(map(len, groups))
            right = f"{(counts[VERDICTS[0]] + counts[VERDICTS[1]]) / total:.2%}"
            print(markdown_row([title, f"{total:,}", right, *(f"{counts[each]:,}" for each in VERDICTS)]), flush=True)


if __name__ == "__main__":
    main()
