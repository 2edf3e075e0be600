"""The tables that `keep_variants` fills."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.scoring import CODE_LETTERS
from workers.engine.algorithms.seeds.spans import positions_in
from workers.engine.algorithms.variants.calling import Calls
from workers.engine.algorithms.variants.distances import BASE_BITS, Genotype, distances
from workers.engine.contract.pipeline import Rows
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.ordering import sort_order
from workers.engine.kinds.compare.found import Found
from workers.engine.kinds.compare.spec import DISTANCES, REGIONS, VARIANTS
from workers.engine.output.formats import strings
from workers.engine.output.rows import picked, table_rows

_TYPES = pa.array(["snp", "insertion", "deletion"])
_BATCH_ROWS = 1 << 18


class VariantTables:
    def __init__(self, device: Device, files: pa.StringArray) -> None:
        self._device, self._files = device, files
        self._genotypes = [Genotype(*np.empty((2, 0), np.int64))] * len(files)

    def add(self, calls: Calls, found: Found) -> Iterator[Rows]:
        """Of whole genomes."""
        (pairs, gaps), unknown = calls.spell(self._device)
        size = len(calls.target.codes)

        def keys_of(places: Ints) -> Ints:
            """In order of file, and then of position on the targets."""
            return found.files_at(places) * size + places[:, TARGET]

        # SNPs come first, and so stay before an indel that has their position.
        order = sort_order(self._device, keys := keys_of(pairs))
        pairs, gaps, keys = pairs.take(order, axis=0), gaps.take(order, axis=0), keys[order]
        for start in range(0, len(keys), _BATCH_ROWS):
            own = slice(start, start + _BATCH_ROWS)
            yield from self._variant_rows(calls, keys[own] // size, pairs[own], gaps[own])

        runs, holes = keys_of(calls.runs), keys_of(unknown)
        opens = calls.gaps[:, QUERY] == 0  # a region goes on through a listed insertion
        starts = np.sort(np.append(runs[opens], holes + 1))
        ends = np.sort(np.append((runs + calls.runs[:, LENGTH])[np.roll(opens, -1)], holes))
        marks = np.stack([starts, ends], axis=1)[starts < ends].reshape(-1)
        yield from self._region_rows(calls, marks[::2] // size, marks[::2] % size, marks[1::2] % size)

        is_snp = gaps[:, TARGET] + gaps[:, QUERY] == 0
        keys, bases = keys[is_snp], calls.query.codes[pairs[is_snp, QUERY]] % (1 << BASE_BITS)
        for file in np.unique(found.files).tolist():
            snps, covered = (slice(*own.searchsorted([file * size, (file + 1) * size])) for own in (keys, marks))
            self._genotypes[file] = Genotype(keys[snps] % size << BASE_BITS | bases[snps], marks[covered] % size)

    def distances(self, are_related: NDArray[np.bool_]) -> Iterator[Rows]:
        snps, compared = np.concatenate(list(distances(self._device, self._genotypes)), axis=1)
        a, b = np.triu_indices(len(self._files), 1)
        snps = pa.array(snps, mask=~(are_related[a] & are_related[b] & (compared > 0)))
        names = {"file_a": picked(self._files, a), "file_b": picked(self._files, b)}
        yield from table_rows(DISTANCES, {**names, "snps": snps, "compared": compared})

    def _variant_rows(self, calls: Calls, files: Ints, pairs: Ints, gaps: Ints) -> Iterator[Rows]:
        target, query = calls.target, calls.query
        on_target = target.locate(pairs[:, TARGET], pairs[:, TARGET] + 1)
        on_query = query.locate(pairs[:, QUERY], pairs[:, QUERY] + 1)
        types = (gaps[:, QUERY] > 0) + 2 * (gaps[:, TARGET] > 0)
        ref, ref_offsets = _letters(target.codes, pairs[:, TARGET], 1 + gaps[:, TARGET])
        alt, alt_offsets = _letters(query.codes, pairs[:, QUERY], 1 + gaps[:, QUERY])
        indels = np.flatnonzero(types)
        alt[alt_offsets[indels]] = ref[ref_offsets[indels]]  # a SNP at the base before has its own row
        columns = {
            "file": picked(self._files, files),
            "target": picked(target.names, on_target.records),
            "position": on_target.starts,
            "ref": strings(ref, ref_offsets),
            "alt": strings(alt, alt_offsets),
            "type": picked(_TYPES, types),
            "query": picked(query.names, on_query.records),
            "query_position": on_query.starts,
        }
        yield from table_rows(VARIANTS, columns)

    def _region_rows(self, calls: Calls, files: Ints, starts: Ints, ends: Ints) -> Iterator[Rows]:
        spans = calls.target.locate(starts, ends)
        names = {"file": picked(self._files, files), "target": picked(calls.target.names, spans.records)}
        yield from table_rows(REGIONS, {**names, "start": spans.starts, "end": spans.ends})


def _letters(codes: Bytes, starts: Ints, lengths: Ints) -> tuple[Bytes, Ints]:
    return CODE_LETTERS[codes[positions_in(starts, lengths)]], np.append(0, lengths.cumsum())
