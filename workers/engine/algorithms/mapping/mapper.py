"""References that sequences are mapped to."""

from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from workers.engine.algorithms.dp import interface as dp
from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.tasks import cut
from workers.engine.algorithms.mapping.chains import Windows, windows
from workers.engine.algorithms.mapping.index import Postings, find_runs, seed_length
from workers.engine.algorithms.mapping.interface import SeedIndex
from workers.engine.algorithms.mapping.pieces import PIECE, Pieces, Sides, join_pieces, locate, settle
from workers.engine.algorithms.mapping.text import Code, Records, Text, both_strands, dna, forward, translated
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

_BANDS = 32 * 4 ** np.arange(13)
"""Windows are aligned in a few classes of band, as each class is a call."""


class Seeding(NamedTuple):
    least_k: int
    rarity: int
    least_flanks: int
    """What they must add to a seed's score."""


_DNA_SEEDING, _PROTEIN_SEEDING = Seeding(11, 4, 14), Seeding(5, 1, 5)
LEAST_BASES = 30
"""A shorter reference might have no seed that scores enough."""


class Mapped(NamedTuple):
    pieces: Pieces
    steps: Ints
    sides: Sides


@dataclass(frozen=True)
class Mapper:
    code: Code
    text: Text
    """The references, as they are."""
    least_score: int
    index: SeedIndex
    codes: DeviceArray
    unchanged: DeviceArray
    """The table for letters that are codes already."""
    aligner: Aligner

    @classmethod
    def build(cls, device: Device, code: Code, records: Records) -> "Mapper":
        text, seeding = forward(code, records), _DNA_SEEDING if code is dna() else _PROTEIN_SEEDING
        k = seed_length(code, len(records.residues), seeding.least_k, seeding.rarity)
        arrays = device.upload(text.codes), device.upload(np.arange(256, dtype=np.uint8))
        index = Postings.of(code, text.codes, k).filed(device, code, text.codes)
        aligner = Aligner.build(device, code.scoring, dp.LOCAL, code.gap_open, code.gap_extend, traceback=True)
        return cls(code, text, k + seeding.least_flanks, index, *arrays, aligner)

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + self.text.codes.nbytes

    @property
    def lengths(self) -> Ints:
        return self.text.bases

    def map(self, records: Records) -> Mapped:
        """All pieces of the references in some records of DNA. Each record's do not depend on the others."""
        device, code = self.aligner.device, self.code
        text = both_strands(records) if code is dna() else translated(device, records)
        codes, sides = device.upload(text.codes), self._sides(text)
        runs = find_runs(device, self.index, codes, self.unchanged, self.least_score)
        if not len(runs):
            return Mapped(np.zeros(0, PIECE), np.zeros(0, np.int64), sides)

        pieces, steps = self._align(codes, sides, windows(runs, self.index.k, text.offsets, self.text.offsets))
        locate(text, self.text.offsets, code.unit, pieces)
        return Mapped(_without_repeats(pieces), steps, sides)

    def _align(self, codes: DeviceArray, sides: Sides, windows: Windows) -> tuple[Pieces, Ints]:
        """Pieces in the texts' coordinates, with their frame as `record`."""
        samples = Spans(codes, windows.starts, windows.ends - windows.starts)
        references = Spans(self.codes, windows.firsts, windows.lasts - windows.firsts)
        classes = _BANDS.searchsorted(windows.bands)
        pieces, steps, used = [], [], 0
        for band in np.flatnonzero(np.bincount(classes)):
            own = np.flatnonzero(classes == band)
            aligner = replace(self.aligner, scheme=self.aligner.scheme._replace(band=int(_BANDS[band])))
            for task, _ in cut(aligner, samples.lengths[own], references.lengths[own], crossed=False):
                chosen = own[task.start : task.stop]
                results, cigars = aligner.align(samples.take(chosen), references.take(chosen))
                assert cigars is not None
                part, at, place = np.zeros(len(chosen), PIECE), windows.starts[chosen], windows.firsts[chosen]
                part["record"], part["reference"] = windows.frames[chosen], windows.references[chosen]
                part["at"], part["end"] = at + results[dp.QUERY_START], at + results[dp.QUERY_END]
                part["place"], part["last"] = place + results[dp.TARGET_START], place + results[dp.TARGET_END]
                _, ends, letters = cigars.buffers()
                ends, letters = np.frombuffer(ends, np.int32).copy(), np.frombuffer(letters, np.uint8).copy()
                room = np.empty(len(letters) // 2 + 2 * len(part), np.int64)
                steps.append(room[: settle(sides, letters, ends, part, room)])
                part["first_step"] += used
                part["last_step"] += used
                pieces.append(part)
                used += len(steps[-1])
        return join_pieces(pieces), steps[0] if len(steps) == 1 else np.concatenate(steps)

    def _sides(self, sample: Text) -> Sides:
        code, codes = self.code, self.code.scoring.codes.tolist()
        starts = (-1, 0) if code is dna() else (codes[ord("M")], sum(1 << codes[letter] for letter in b"VLI"))
        scores = code.scoring.scores
        match = int(scores[0, 0]) if code is dna() else 0
        return Sides(sample.codes, self.text.codes, scores, code.known, match, code.gap_open, code.gap_extend, *starts)


def _without_repeats(pieces: Pieces) -> Pieces:
    """Two chains may lead to one alignment. Of those that start alike the best stays, and all come in text order."""
    order = np.lexsort((-pieces["score"], pieces["place"], pieces["at"]))
    is_new = (np.diff(pieces["at"][order], prepend=-1) != 0) | (np.diff(pieces["place"][order], prepend=-1) != 0)
    return cast(Pieces, pieces.take(order[is_new]))
