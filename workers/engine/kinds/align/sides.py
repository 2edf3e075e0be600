"""Some records of one role, with their codes on the device."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.dp.scoring import with_qualities
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.input.batch import Batch, all_names, join_offsets
from workers.engine.input.qualities import DEFAULT_OFFSET
from workers.engine.kinds.align.spec import AlignParams


@dataclass(frozen=True)
class Side:
    names: pa.StringArray
    offsets: Ints
    lengths: Ints
    codes: DeviceArray
    letters: Bytes
    """As read; empty unless they are to be kept."""
    qualities: Bytes
    """Likewise. A zero stands for none."""
    reverse_end: int = 0
    """Where, in `codes`, the reverse complement of all the records ends; or 0."""

    def spans(self, records: Ints) -> Spans:
        return Spans(self.codes, self.offsets[records], self.lengths[records])


def load_targets(aligner: Aligner, params: AlignParams, batches: list[Batch]) -> Side:
    pieces, nothing = [batch.residues for batch in batches], np.empty(0, np.uint8)
    codes, offsets = aligner.encode(pieces), join_offsets([batch.offsets for batch in batches])
    letters = np.concatenate(pieces) if params.keep_letters else nothing
    return Side(all_names(batches), offsets[:-1], np.diff(offsets) - 1, codes, letters, nothing)


def load_queries(aligner: Aligner, params: AlignParams, batches: list[Batch]) -> Side:
    side, device = load_targets(aligner, params, batches), aligner.device
    if params.keep_letters:
        pieces = [np.zeros_like(batch.residues) if batch.qualities is None else batch.qualities for batch in batches]
        side = replace(side, qualities=np.concatenate(pieces))
    if params.scoring == "quality":
        qualities = device.upload_joined([b.qualities for b in batches if b.qualities is not None], len(side.codes))
        offset = params.quality_offset or DEFAULT_OFFSET
        side = replace(side, codes=with_qualities(device.xp, side.codes, qualities, offset))
    if params.strand == "both":
        reverse = aligner.tables.complements.take(side.codes[::-1])
        codes = device.xp.concatenate([side.codes, reverse, side.codes[-CODE_SLACK:]])
        side = replace(side, codes=codes, reverse_end=2 * len(reverse))
    return side
