"""An assembly judged by the k-mers of its reads, as Merqury does (Rhie et al. 2020, Genome Biology 21:245)."""

from dataclasses import dataclass
from math import exp, expm1, log1p, log10

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.kmers.lookup import counts_of
from workers.engine.algorithms.spectrum.spectrum import Peak
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.kinds.kmers.spec import COPIES, MANY_COPIES

_MOST_CHANCE = 0.05
"""That a wrong k-mer is in the reads all the same."""


class NoVerdictError(Exception):
    """Says why, to follow "because"."""


def compare(
    device: Device, read_keys: DeviceArray, read_counts: DeviceArray, keys: DeviceArray, copies: DeviceArray
) -> tuple[pa.RecordBatch, dict[str, int]]:
    """For one range of k-mers: the assembly's rows of `copies`, and its windows in all and in no read."""
    xp = device.xp
    seen = counts_of(xp, keys, read_keys, read_counts)
    cells, kmers = map(
        device.download, xp.unique(seen * MANY_COPIES + xp.minimum(copies, MANY_COPIES) - 1, return_counts=True)
    )
    rows = pa.record_batch([cells % MANY_COPIES + 1, cells // MANY_COPIES, kmers], schema=COPIES.schema)
    return rows, {"assembly_total": int(copies.sum()), "assembly_only": int((copies * (seen == 0)).sum())}


def copy_spectrum(parts: list[pa.RecordBatch], counts: Ints, kmers: Ints) -> pa.RecordBatch:
    """The reads' histogram, less the assembly's parts, is what the assembly lacks."""
    own = pa.Table.from_batches(parts, COPIES.schema)
    seen = np.append(0, counts)
    cells = np.zeros((MANY_COPIES + 1, len(seen)), np.int64)
    np.add.at(cells, (own["copies"].to_numpy(), seen.searchsorted(own["count"].to_numpy())), own["kmers"].to_numpy())
    cells[0, 1:] = kmers - cells[:, 1:].sum(axis=0)
    copies, places = cells.nonzero()
    return pa.record_batch([copies, seen[places], cells[copies, places]], schema=COPIES.schema)


@dataclass(frozen=True)
class Verdict:
    spectrum: pa.RecordBatch
    peak: Peak | None
    k: int
    total: int
    only: int
    """The assembly's windows, and those in no read."""

    def qv(self) -> float:
        peak = self._peak()
        if self.only == self.total:
            raise NoVerdictError("none of the assembly's k-mers is in the reads: are they of one sample?")
        if not self.only:
            raise NoVerdictError(f"the reads have all of the assembly's k-mers. It is over {self._phred(1):.1f}")
        if 2 * self.total * exp(-peak.commonest) > self.only:
            raise NoVerdictError(
                f"reads this shallow miss many true k-mers, which count as errors. It is over "
                f"{self._phred(self.only):.1f}: sequence deeper"
            )
        return round(self._phred(self.only), 4)

    def completeness(self) -> float:
        copies, counts, kmers = (column.to_numpy() for column in self.spectrum.columns)
        solid = counts > self._peak().valley
        return round(float(kmers[solid & (copies > 0)].sum() / kmers[solid].sum()), 6)

    def _peak(self) -> Peak:
        if not self.peak or self.peak.commonest <= self.peak.valley:
            raise NoVerdictError("the reads' k-mers have no coverage peak, which takes about 10x or more")
        if self.spectrum["kmers"].to_numpy().sum() > _MOST_CHANCE * 4**self.k / 2:
            raise NoVerdictError(f"so many {self.k}-mers occur that they meet by chance: raise k")
        return self.peak

    def _phred(self, wrong: int) -> float:
        """A k-mer is right if all its bases are."""
        return -10 * log10(-expm1(log1p(-wrong / self.total) / self.k)) if wrong < self.total else 0
