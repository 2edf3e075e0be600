"""The engine that `hits.interface` describes, for DNA against DNA."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms import seeds
from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS, PAD, Scoring
from workers.engine.algorithms.hits.interface import Found, Queries, Sequences, hidden_by_masks
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import LENGTH, MARGIN, QUERY, SCORE, SEEDS, TARGET, WORD_BASES
from workers.engine.algorithms.seeds.interface import Kernels as SeedKernels
from workers.engine.algorithms.seeds.planes import WHOLE_WORD
from workers.engine.algorithms.seeds.scoring import CLASS_BITS, CODE_LETTERS, CODES, UNKNOWN
from workers.engine.algorithms.words.alignments import PairAligner
from workers.engine.algorithms.words.interface import SURE_BASES, WINDOW, Kernels, Rules
from workers.engine.algorithms.words.segments import COLUMNS, SEED, SegmentFinder
from workers.engine.algorithms.ydrop.gapped import GappedAligner
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.ordering import device_order

# In matches, each worth about 1.8 bits. The first and the last are blastn's 20 and 100 bits.
XDROP, BAND_DROP, YDROP = 11, 14, 55
REACH = 19
"""In matches. Chance gives it about once in 10^11 pairs of positions."""
SHORT_TARGET = 2000

_RECODED = np.where(np.arange(len(IUPAC_LETTERS)) == PAD, 0, CODES[IUPAC_LETTERS])
"""For each of `dp`'s codes, that of `seeds`."""
_TASK_CODES = 1 << 22
_TILE_BREADTH = 8
_BYTES_PER_SEED = 16
_BYTES_PER_SEGMENT, _MOST_SEGMENTS = 256, 1 << 23
_COPY_BASES = 128
"""A copy has a segment that is worth a third of the query's bases, or this many."""


@dataclass(frozen=True)
class WordEngine:
    aligner: Aligner
    scoring: Scoring
    several: bool = True
    """DNA always has."""

    bytes_per_letter = 2

    def index(self, targets: Sequences, /) -> Genome:
        genome = _genome(self.aligner.device, targets)
        if len(short := np.flatnonzero(genome.lengths < SHORT_TARGET)):
            edges = np.column_stack([genome.starts[short], genome.ends[short]]).ravel()
            genome.planes[:, SEEDS] = self.aligner.device.upload(_bits_between(edges, len(genome.planes)))
        return genome

    def search(self, queries: Queries, targets: Sequences, index: Genome, progress: Progress, /) -> Iterator[Found]:
        """Takes as many queries at a time as one table holds, and fewer once their segments prove too many."""
        device = self.aligner.device
        kernels: Kernels = device.kernels(__package__)
        search, first = _Search(self, queries, index, _genome(device, queries.sequences)), 0
        starts = np.append(search.query.starts[:: queries.frames], len(search.query.codes))
        bases = min(kernels.TABLE_BASES, device.workspace_bytes // _BYTES_PER_SEED)
        while first < len(starts) - 1:
            end = max(int(starts.searchsorted(starts[first] + bases, "right")) - 1, first + 1)
            own_progress = part_of(progress, starts[first] / starts[-1], starts[end] / starts[-1])
            found = search.segments(range(first * queries.frames, end * queries.frames), own_progress)
            if isinstance(found, float):
                bases = int((starts[end] - starts[first]) * found / 2)
                continue
            yield search.alignments(found)
            own_progress(1)
            first = end


@dataclass(frozen=True)
class _Search:
    engine: WordEngine
    queries: Queries
    target: Genome
    query: Genome

    @property
    def device(self) -> Device:
        return self.engine.aligner.device

    def segments(self, sequences: range, progress: Progress) -> DeviceArray | float:
        """Or, if several queries have too many, the share of the targets by which they had."""
        xp, most = self.device.xp, min(self.device.workspace_bytes // _BYTES_PER_SEGMENT, _MOST_SEGMENTS)
        parts, count = [xp.empty((0, COLUMNS), np.int64)], 0
        windows = xp.arange(MARGIN, len(self.target.codes) - MARGIN, WINDOW, dtype=np.int64)
        with closing(self._finder.find(sequences, windows)) as found:
            for segments, done in found:
                parts.append(segments)
                if (count := count + len(segments)) > most and len(sequences) > self.queries.frames:
                    return done * most / count
                progress(done / 2)
        return xp.concatenate([self._contenders(xp.concatenate(parts)), self._copies(sequences)])

    def alignments(self, segments: DeviceArray) -> Found:
        segments, ranks = map(self.device.download, self._ranked(segments))
        return Found.join(list(self._aligner.align(segments, ranks)))

    def _contenders(self, segments: DeviceArray) -> DeviceArray:
        """Nothing beats an exact copy of the whole query. Where there are enough, as in many isolates, they are all."""
        owners = self._owners(segments)[1]
        is_exact = segments[:, SCORE] == self._finder.rules.match * self._lengths.take(owners)
        queries = owners // self.queries.frames
        copies = self.device.xp.sort(queries[is_exact])
        counts = copies.searchsorted(queries, "right") - copies.searchsorted(queries)
        return segments[is_exact | (counts < self.queries.most.take(queries))]

    def _ranked(self, segments: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        """By pair of sequences, the best first; and each one's place among its pair's."""
        xp, (targets, queries) = self.device.xp, self._owners(segments)
        pairs = queries * len(self.target.starts) + targets
        order = device_order(xp, pairs, -segments[:, SCORE], *(segments[:, key] for key in (TARGET, QUERY, LENGTH)))
        pairs = pairs.take(order)
        return segments.take(order, axis=0), xp.arange(len(pairs)) - pairs.searchsorted(pairs)

    def _owners(self, segments: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
        targets = self._target_starts.searchsorted(segments[:, TARGET].copy(), "right") - 1
        return targets, self._finder.starts.searchsorted(segments[:, QUERY].copy(), "right") - 1

    def _copies(self, sequences: range) -> DeviceArray:
        """Masks may leave a query no seeds. So its first bases, unmasked, meet those of the targets of like length."""
        device, xp, target, query = self.device, self.device.xp, self.target, self.query
        segments = xp.empty((0, COLUMNS), np.int64)
        lengths = query.lengths[self._hidden[slice(*self._hidden.searchsorted([sequences.start, sequences.stop]))]]
        if not len(lengths):
            return segments
        heads = target.starts[(2 * target.lengths >= lengths.min()) & (target.lengths <= 2 * lengths.max())]
        found = self._head_finder.find(sequences, device.upload(heads)) if len(heads) else ()
        for part, _ in found:
            targets, queries = self._owners(part)
            own, other = self._lengths.take(queries), device.upload(target.lengths).take(targets)
            least = self._finder.rules.match * xp.minimum(own // 3, _COPY_BASES)
            is_copy = (2 * other >= own) & (other <= 2 * own) & (part[:, SCORE] >= least)
            segments, ranks = self._ranked(xp.concatenate([segments, part[is_copy]]))
            segments = segments[ranks == 0]
        return segments

    @cached_property
    def _hidden(self) -> Ints:
        """The queries whose masks could hide their copies."""
        codes, offsets = self.queries.sequences
        if self.queries.masked is codes:
            return np.empty(0, np.int64)
        places = self.device.xp.flatnonzero(self.queries.masked != codes)
        masked = np.diff(self.device.download(places.searchsorted(offsets)))
        return hidden_by_masks(masked, self.query.lengths)

    @cached_property
    def _lengths(self) -> DeviceArray:
        return self.device.upload(self.query.lengths)

    @cached_property
    def _target_starts(self) -> DeviceArray:
        return self.device.upload(self.target.starts)

    @cached_property
    def _finder(self) -> SegmentFinder:
        device, scheme = self.device, self.engine.aligner.scheme
        match, mismatch = self.engine.scoring.scores[0, :2].tolist()
        limits = (match * each for each in (XDROP, BAND_DROP, SURE_BASES, REACH))
        rules = Rules(match, mismatch, scheme.gap_open, scheme.gap_extend, *limits)
        query = self._with_seeds(_recoded(device, self.queries.masked, int(self.query.ends[-1]) - MARGIN))
        return SegmentFinder(device, rules, self.target, query, device.upload(query.starts), self.queries.floors)

    @cached_property
    def _head_finder(self) -> SegmentFinder:
        query, heads = self.query, self.device.xp.zeros_like(self.query.device_codes)
        starts, ends = (self.device.upload(each[self._hidden])[:, None] for each in (query.starts, query.ends))
        places = self.device.xp.minimum(starts + self.device.xp.arange(WINDOW), ends).ravel()
        heads[places] = query.device_codes.take(places)
        return replace(self._finder, query=self._with_seeds(heads))

    def _with_seeds(self, codes: DeviceArray) -> Genome:
        """The query, with a seed for each word of known bases in these codes."""
        kernels: SeedKernels = self.device.kernels(seeds.__name__)
        planes = kernels.pack(self.device, codes)
        kernels.mark_seeds(self.device, planes, self.device.upload(self.query.starts[:1]), SEED, 1)
        planes[:, :SEEDS] = self.query.planes[:, :SEEDS]
        return replace(self.query, planes=planes)

    @cached_property
    def _aligner(self) -> PairAligner:
        rules, scoring = self._finder.rules, self.engine.scoring
        scores = np.full((CLASS_BITS + 1, CLASS_BITS + 1), scoring.scores[0, scoring.codes[ord("N")]], np.int8)
        scores[:UNKNOWN, :UNKNOWN] = scoring.scores[:UNKNOWN, :UNKNOWN]
        params = GappedParams(rules.gap_open, rules.gap_extend, YDROP * rules.match, min_score=1)
        aligner = GappedAligner(self.device, params, self.target, self.query, None, scores, _TILE_BREADTH)
        by_letter = scoring.scores[np.ix_(*[scoring.codes[CODE_LETTERS]] * 2)]
        return PairAligner(aligner, by_letter - scores[0, UNKNOWN], self.device.download(self.queries.floors))


def _bits_between(edges: Ints, rows: int) -> NDArray[np.uint32]:
    """A plane that is set from the first edge to the second, from the third to the fourth, and so on."""
    own_rows, places = np.divmod(edges, WORD_BASES)
    fills = (np.arange(len(edges) + 1) % 2 * WHOLE_WORD).astype(np.uint32)
    bits = fills.repeat(np.diff(own_rows + 1, prepend=0, append=rows))
    np.bitwise_xor.at(bits, own_rows, (WHOLE_WORD << places).astype(np.uint32))
    return bits


def _recoded(device: Device, source: DeviceArray, size: int) -> DeviceArray:
    """The first of `dp`'s codes as those of `seeds`, between margins."""
    table = device.upload(_RECODED)
    codes = device.xp.zeros((size // WORD_BASES + 1) * WORD_BASES + 2 * MARGIN, np.uint8)

    def recode(start: int) -> None:
        own = source[start : min(start + _TASK_CODES, size)]
        codes[MARGIN + start :][: len(own)] = table.take(own)

    list(device.map(recode, range(0, size, _TASK_CODES)))
    return codes


def _genome(device: Device, sequences: Sequences) -> Genome:
    kernels: SeedKernels = device.kernels(seeds.__name__)
    offsets = device.download(sequences.offsets)
    codes = on_host = _recoded(device, sequences.codes, int(offsets[-1]) - 1)
    if device.backend != "cpu":
        on_host = np.empty(len(codes), np.uint8)
        parts = [slice(start, start + _TASK_CODES) for start in range(0, len(codes), _TASK_CODES)]
        list(device.map(lambda own: np.copyto(on_host[own], device.download(codes[own])), parts))
    names, is_reverse = pa.nulls(sequences.size, pa.string()), np.zeros(sequences.size, np.bool_)
    starts, ends = MARGIN + offsets[:-1], MARGIN + offsets[1:] - 1
    return Genome(names, starts, ends, is_reverse, on_host, codes, kernels.pack(device, codes))
