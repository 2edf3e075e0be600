"""The inner loops in Numba. `interface` gives the contract, and `myers.cu` the method and its notation."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.cpu import informative_before
from workers.engine.algorithms.patterns.edits.interface import (
    CANDIDATE_COLUMNS,
    COST,
    EDIT,
    EDITS,
    END,
    GAP,
    NO_MATCH,
    PATTERN,
    SAFE,
    START,
    UNKNOWN,
)
from workers.engine.algorithms.patterns.edits.tables import (
    BLOCK_ROWS,
    FIRST_BLOCK,
    FIRST_WORD,
    KNOWN_NEEDED,
    LENGTH,
    PROBE_ROWS,
    UNKNOWN_ALLOWED,
    Probes,
    Tables,
)
from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.letters import ANY_BASE, WORD_LETTERS, letter_at
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints, Words
from workers.engine.device.jit import compiled, inlined, popcount
from workers.engine.device.simd import LANES, load, maximum, resize, splat, store, where_above

SPAN_WORK = 1 << 28


def sieve(device: Device, probes: Probes, stretch: Stretch) -> NDArray[np.bool_]:
    flags = np.empty(probes.flag_count(stretch), np.uint8)
    _sieve(probes, stretch.words, flags)
    return flags.view(np.bool_)


def locate(
    device: Device, tables: Tables, stretch: Stretch, flagged: Ints, first_only: bool, room: int
) -> tuple[int, Ints]:
    rows = device.buffers["hits"].take(8 * CANDIDATE_COLUMNS * room).view(np.int64).reshape(room, -1)
    pv, mv = np.empty((2, tables.most_blocks), uint64)
    found = _locate(tables, stretch, flagged, first_only, pv, mv, rows)
    return found, rows[:found]


def align(device: Device, tables: Tables, stretch: Stretch, candidates: Ints) -> Ints:
    record_ends = stretch.offsets[stretch.offsets.searchsorted(candidates[:, START], side="right")] - 1
    _align(tables, stretch.words, record_ends, np.empty(2 * tables.edits + 2, np.int64), candidates)
    return candidates


@compiled
def _sieve(probes: Probes, words: Words, flags: Bytes) -> None:
    """A probe in each lane. The score is followed at every letter, as AVX2 cannot count bits."""
    peq, count, tile_words = probes.peq, len(probes.owners), probes.tile_letters // WORD_LETTERS
    zeros, ones, to_sign = splat(peq, 0), splat(peq, -1), splat(peq, PROBE_ROWS - 1)
    for tile in range(len(flags) // count):
        top = min((tile + 1) * tile_words + probes.run_up_words, len(words))
        for first in range(0, count, LANES):
            pv, mv = load(peq, first) ^ ones, zeros
            gain = most = zeros  # how far the score has fallen from the probe's length
            for word in range(top - 1, tile * tile_words - 1, -1):
                letters = words[word]
                for _ in range(WORD_LETTERS):
                    eq = load(peq, np.int64(letters >> uint64(60)) * count + first)
                    letters <<= uint64(4)
                    d0 = (((eq & pv) + pv) ^ pv) | eq | mv
                    ph, mh = mv | ((d0 | pv) ^ ones), pv & d0
                    gain = gain + (ph >> to_sign) - (mh >> to_sign)
                    most = maximum(most, gain)
                    ph, mh = ph + ph, mh + mh
                    pv, mv = mh | ((d0 | ph) ^ ones), ph & d0
            needed = load(probes.lengths, first) - load(probes.edits, first)
            store(flags, tile * count + first, resize(flags, where_above(needed, most, zeros, zeros - ones)))


@compiled
def _locate(tables: Tables, stretch: Stretch, flagged: Ints, first_only: bool, pv: Words, mv: Words, rows: Ints) -> int:
    found, k = 0, tables.edits
    for flag in flagged:
        tile, pattern = divmod(flag, len(tables.facts))
        facts = tables.facts[pattern]
        span, first, count = facts[LENGTH] + k, facts[FIRST_BLOCK], -(-facts[LENGTH] // BLOCK_ROWS)
        low = tile * tables.tile_letters
        high = min(low + tables.tile_letters, stretch.starts_below)
        top = min(high + span + 1, stretch.letters)
        if _known(stretch, low, top) < facts[KNOWN_NEEDED]:
            continue

        active = score = ambiguous = 0
        here = after = k + 1
        record_end = top
        for start in range(top, low - 1, -1):
            letter, before = letter_at(stretch.words, start - 1) if start else 0, k + 1
            if letter:
                while active < count and score <= k:
                    pv[active], mv[active] = ~tables.blocks[first + active, 0], 0
                    score += popcount(pv[active])
                    active += 1
                carry = 0
                for block in range(active):
                    carry = _advance(tables.blocks[first + block, letter], pv, mv, block, carry)
                score += carry
                while active > 1 and score >= k + BLOCK_ROWS:
                    active -= 1
                    score -= popcount(pv[active]) - popcount(mv[active])
                if active == count:
                    before = score
            ambiguous += _is_ambiguous(letter)
            if ambiguous and start + span + 1 < record_end:
                ambiguous -= _is_ambiguous(letter_at(stretch.words, start + span + 1))

            if here <= k and start < high:
                safe = ambiguous <= facts[UNKNOWN_ALLOWED] or facts[KNOWN_NEEDED] + k + here <= 0
                if safe:
                    wanted = here <= min(before, after) and not (first_only and before == 0)
                else:
                    wanted = _known(stretch, start, min(start + span, top)) >= facts[KNOWN_NEEDED]
                if wanted and found < len(rows):
                    row = rows[found]
                    row[START], row[PATTERN], row[EDITS], row[SAFE] = start, pattern, here, safe
                found += wanted
            after, here = here, before
            if not letter:
                active = score = ambiguous = 0
                record_end = start
    return found


@inlined
def _is_ambiguous(letter: int) -> bool:
    return letter & (letter - 1) != 0


@inlined
def _known(stretch: Stretch, start: int, end: int) -> int:
    return informative_before(stretch, end) - informative_before(stretch, start)


@inlined
def _advance(eq: uint64, pvs: Words, mvs: Words, block: int, carry: int) -> int:
    """One column of one block. `carry` is the horizontal difference above it, and the result that below it."""
    pv, mv, one, last = pvs[block], mvs[block], uint64(1), uint64(BLOCK_ROWS - 1)
    eq |= uint64(carry < 0)
    d0 = (((eq & pv) + pv) ^ pv) | eq | mv
    ph, mh = mv | ~(d0 | pv), pv & d0
    below = np.int64(ph >> last) - np.int64(mh >> last)
    ph, mh = ph << one | uint64(carry > 0), mh << one | uint64(carry < 0)
    pvs[block], mvs[block] = mh | ~(d0 | ph), ph & d0
    return int(below)


@compiled
def _align(tables: Tables, words: Words, record_ends: Ints, cells: Ints, rows: Ints) -> None:
    for candidate in range(len(rows)):
        row = rows[candidate]
        start, band, facts = row[START], row[EDITS] if row[SAFE] else tables.edits, tables.facts[row[PATTERN]]
        length, available = facts[LENGTH], record_ends[candidate] - start
        for cell in range(2 * band + 2):
            cells[cell] = NO_MATCH
        for i in range(length + 1):
            wanted = letter_at(tables.patterns, facts[FIRST_WORD] * WORD_LETTERS + i - 1) if i else 0
            left = NO_MATCH
            for cell in range(2 * band + 1):
                j, cost = i + cell - band, NO_MATCH
                if j == 0:
                    cost = i * GAP
                elif 0 < j <= available:
                    letter = letter_at(words, start + j - 1)
                    unknown = UNKNOWN * _is_ambiguous(letter)
                    paired = cells[cell] + EDIT * (letter & wanted == 0) + unknown * (wanted != ANY_BASE)
                    cost = min(cost, paired, min(cells[cell + 1], left + unknown) + GAP)
                cells[cell] = left = cost

        best, end = NO_MATCH, start
        for cell in range(max(band - length + 1, 0), 2 * band + 1):
            cost = cells[cell]
            if cost < best and cost // EDIT <= band and cost % EDIT // UNKNOWN <= facts[UNKNOWN_ALLOWED]:
                best, end = cost, start + length + cell - band
        row[COST], row[END] = best, end
