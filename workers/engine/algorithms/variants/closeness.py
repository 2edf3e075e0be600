"""How close each genome is to the targets, from its one-to-one alignments."""

from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.seeds.columns import MATCHES, MISMATCHES
from workers.engine.algorithms.variants.one_to_one import OneToOne
from workers.engine.device.arrays import Ints
from workers.engine.device.spans import sums_of

LEAST_ALIGNED, LEAST_ANI = 0.15, 0.7
"""Below either, what aligns is a few conserved genes or a plasmid, and tells nothing of the genomes."""


class Counts(NamedTuple):
    """Of one genome, or of several together."""

    bases: int
    columns: int
    target_aligned: int
    query_aligned: int
    matches: int
    ani_matches: int
    ani_mismatches: int
    """These two leave out stray alignments."""
    snps: int
    indels: int

    def ani(self, target_bases: int) -> float | None:
        """None if the genome is unrelated."""
        ani = share(self.ani_matches, self.ani_matches + self.ani_mismatches)
        aligned = max(share(self.query_aligned, self.bases) or 0, share(self.target_aligned, target_bases) or 0)
        return ani if (ani or 0) >= LEAST_ANI and aligned >= LEAST_ALIGNED else None


def count_bases(genomes: int, owners: Ints, lengths: Ints) -> Ints:
    """This and the next two give a row of `Counts` for each genome, to be added up."""
    return _summed(genomes, owners, "bases", lengths[:, None])


def count_columns(genomes: int, owners: Ints, best: OneToOne, tallies: Ints) -> Ints:
    pieces = best.pieces
    paired = sums_of(tallies, pieces.run_counts)[:, [MATCHES, MISMATCHES]]
    values = [pieces.columns, pieces.ends - pieces.starts, paired[:, 0], paired * ~best.are_stray[:, None]]
    return _summed(genomes, owners, "columns", np.column_stack(values))


def count_variants(genomes: int, owners: Ints, counts: Ints) -> Ints:
    return _summed(genomes, owners, "snps", counts)


def share(part: int, whole: int) -> float | None:
    return round(part / whole, 6) if whole else None


def _summed(genomes: int, owners: Ints, first: str, values: Ints) -> Ints:
    sums = np.zeros((genomes, len(Counts._fields)), np.int64)
    for column, own in enumerate(values.T, Counts._fields.index(first)):
        sums[:, column] = np.bincount(owners, own, genomes)
    return sums
