"""The workloads by name, made once and kept. `python -m benchmarks.inputs NAME...` makes them alone."""

import json
import shutil
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from isal import igzip_threaded

from benchmarks import constructed, genomes, lab, pairs, real, workloads
from benchmarks.constructed import Answers

STANDARD_SCALE, STANDARD_SEED = 1.0, 1

WORKLOADS: dict[str, Callable[[Path, int, float], Answers | None]] = {
    "reads": workloads.reads,
    "reads-gz": workloads.gzipped_reads,
    "reads-key": constructed.reads_key,
    "signatures": workloads.signatures,
    "search": workloads.search,
    "search-queries": constructed.search_queries,
    "pairs-150": partial(workloads.pairs, 5_000_000, 150, 50, 0.03),
    "pairs-1k": partial(workloads.pairs, 500_000, 1000, 0, 0.08),
    "pairs-10k": partial(workloads.pairs, 5000, 10_000, 0, 0.12),
    "unrelated": partial(pairs.zipped, pairs.unrelated, 100_000),
    "proteins": partial(pairs.zipped, pairs.proteins, 500_000),
    "mixed": partial(pairs.zipped, pairs.mixed, 40_000),
    "either-strand": partial(pairs.zipped, pairs.either_strand, 50_000),
    "amplicons": pairs.amplicons,
    "protein-sets": pairs.protein_sets,
    "long-pair": pairs.long_pair,
    "reads-in-genome": pairs.reads_in_genome,
    "genomes": workloads.genomes,
    "genomes-5": partial(genomes.times, 5),
    "genomes-25": partial(genomes.times, 25),
    "two-chromosomes": genomes.two_chromosomes,
    "large-genome": genomes.large_genome,
    "repeats": genomes.repeats,
    "tiny": constructed.tiny,
    "tiny-sequences": constructed.tiny_sequences,
    "poly-a": constructed.poly_a,
    "all-n": constructed.all_n,
    "chromosome": constructed.chromosome,
    "probes": constructed.probes,
}
FROM_REAL_DATA: dict[str, Callable[[Path, int, float, Path], Answers | None]] = {
    "cdna": real.cdna,
    "uniprot": real.uniprot,
    "bacteria": real.bacteria,
    "cholera": real.cholera,
    "ribosomal": real.ribosomal,
    "illumina": lab.illumina,
    "nanopore": lab.nanopore,
    "proteome": lab.proteome,
    "isolates": lab.isolates,
}


@dataclass(frozen=True)
class Inputs:
    root: Path
    scale: float
    seed: int
    real_data: Path = real.DEBIAN_DOCS

    @property
    def is_standard(self) -> bool:
        return (self.scale, self.seed) == (STANDARD_SCALE, STANDARD_SEED)

    def path(self, name: str) -> Path:
        """Of a workload's folder, or of `workload/file`."""
        return self.root / f"scale-{self.scale:g}-seed-{self.seed}" / name

    def paths(self, pattern: str) -> list[Path]:
        return sorted(self.path("").glob(pattern))

    def gzipped(self, name: str) -> str:
        """The name of a file's compressed copy, which is made if it is missing."""
        if name.endswith(".gz"):
            return name
        for path in self.paths(name):
            if not (packed := path.with_name(f"{path.name}.gz")).exists():
                part = packed.with_suffix(".part")
                file = igzip_threaded.open(part, "wb", threads=-1)  # type: ignore[no-untyped-call]
                with path.open("rb") as plain, file:
                    shutil.copyfileobj(plain, file, 2**20)
                part.rename(packed)
        return f"{name}.gz"

    def joined(self, name: str, times: int) -> str:
        """The name of a file that holds this one `times` over, which is made if it is missing."""
        workload, _, pattern = name.partition("/")
        (folder := self.path(f"{workload}/times-{times}")).mkdir(exist_ok=True)
        for path in self.paths(name):
            if not (folder / path.name).exists():
                with (part := folder / "part").open("wb") as file:
                    file.writelines([path.read_bytes()] * times)
                part.rename(folder / path.name)
        return f"{workload}/{folder.name}/{pattern}"

    def make(self, names: Iterable[str]) -> dict[str, Future[Answers]]:
        """Make the missing workloads side by side, and wait. Each future holds answers or a failure."""
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:  # the caller may have threads
            return {name: pool.submit(self._make, name) for name in dict.fromkeys(names)}

    def _make(self, name: str) -> Answers:
        folder = self.path(name)
        key = folder / "answers.json"  # written last, so it marks a whole workload
        if not key.exists():
            folder.mkdir(parents=True, exist_ok=True)
            try:
                key.write_text(json.dumps(self._write(name, folder) or {}))
            except BaseException:
                shutil.rmtree(folder)
                raise
        answers: Answers = json.loads(key.read_text())
        return answers

    def _write(self, name: str, folder: Path) -> Answers | None:
        if name in FROM_REAL_DATA:
            return FROM_REAL_DATA[name](folder, self.seed, self.scale, self.real_data)
        return WORKLOADS[name](folder, self.seed, self.scale)


def add_input_flags(parser: ArgumentParser) -> None:
    default = Path(tempfile.gettempdir(), "seqwarp-benchmarks")
    parser.add_argument("--inputs", type=Path, default=default, metavar="DIR", help="where inputs are kept")
    parser.add_argument("--scale", type=float, default=STANDARD_SCALE, help="size, relative to the standard")
    parser.add_argument("--seed", type=int, default=STANDARD_SEED, help="of the inputs")
    parser.add_argument(
        "--real", type=Path, default=real.DEBIAN_DOCS, metavar="DIR", help="has the real data, at any depth"
    )


if __name__ == "__main__":
    parser = ArgumentParser("python -m benchmarks.inputs", description="Make benchmark inputs.")
    parser.add_argument("names", nargs="+", choices=[*WORKLOADS, *FROM_REAL_DATA])
    add_input_flags(parser)
    args = parser.parse_args()
    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    for name, made in inputs.make(args.names).items():
        made.result()
        print(inputs.path(name))
