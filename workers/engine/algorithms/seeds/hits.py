"""`hits.cu` for the CPU."""

from typing import NamedTuple

from numba import int64, uint64

from workers.engine.algorithms.seeds.interface import (
    BARRED,
    BASE_MATCHES,
    ENTROPY_FACTOR,
    HIGH,
    LEFT_WORDS,
    LENGTH,
    LOW,
    QUERY,
    RIGHT_WORDS,
    SCORE,
    SEEDS,
    TARGET,
    WORD_BASES,
    Seed,
    SeedTable,
)
from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.algorithms.seeds.planes import WHOLE_WORD, Words32, bases_at, bucket_of, count_bits, seeds_match
from workers.engine.algorithms.seeds.scoring import BARRED_SCORE, SCORES, STRONG_MATCH, TRANSITION, TRANSVERSION
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

_LOW_HALF = (1 << WORD_BASES // 2) - 1


class _Diagonal(NamedTuple):
    target: Words32
    query: Words32
    target_end: int
    query_end: int
    """Of a seed."""


@compiled
def extend_hits(
    target: Words32,
    table: SeedTable,
    query: Words32,
    first: int,
    positions: Words32,
    seed: Seed,
    rules: HitRules,
    segments: Ints,
) -> int:
    """The count goes on beyond the room in `segments`, whose last row is then overwritten."""
    count = 0
    for position in positions:
        start = first + int64(position)
        bucket = bucket_of(seed, bases_at(query, LOW, start), bases_at(query, HIGH, start))
        for variant in range(1 + rules.transitions * seed.weight):
            own = uint64(bucket ^ 1 << variant >> 1)
            for at in range(table.bounds[own], table.bounds[own + uint64(1)]):
                diagonal = _Diagonal(
                    target, query, table.first + int64(table.positions[at]) + seed.span, start + seed.span
                )
                if _may_pass(diagonal, rules) and _is_hit(diagonal, int64(0), seed, rules):
                    count += _extend(diagonal, seed, rules, segments[min(count, len(segments) - 1)])
    return count


@inlined
def _both(diagonal: _Diagonal, plane: int, offset: int) -> tuple[int, int]:
    target = bases_at(diagonal.target, int64(plane), diagonal.target_end + offset)
    return target, bases_at(diagonal.query, int64(plane), diagonal.query_end + offset)


@inlined
def _differences(diagonal: _Diagonal, plane: int, offset: int) -> int:
    target, query = _both(diagonal, plane, offset)
    return target ^ query


@inlined
def _bound(diagonal: _Diagonal, step: int, words: int, xdrop: int) -> tuple[int, bool]:
    """The most that a scan can score, and whether it surely ends within these words."""
    total, best, recent, lowest = 0, 0, 0, 0
    near_half = _LOW_HALF if step > 0 else WHOLE_WORD ^ _LOW_HALF
    for away in range(words):
        offset = (away if step > 0 else -1 - away) * WORD_BASES
        low, high = _differences(diagonal, LOW, offset), _differences(diagonal, HIGH, offset)
        for bases in (near_half, WHOLE_WORD ^ near_half):
            matches, transversions = count_bits(~(low | high) & bases), count_bits(low & bases)
            score = WORD_BASES // 2 * TRANSITION + matches * (STRONG_MATCH - TRANSITION)
            score += transversions * (TRANSVERSION - TRANSITION)
            best, total = max(best, total + matches * STRONG_MATCH), total + score
            recent = min(recent, 0) + score
            lowest = min(lowest, recent)
    return best, lowest < -xdrop


@inlined
def _may_pass(diagonal: _Diagonal, rules: HitRules) -> bool:
    left, left_ends = _bound(diagonal, int64(-1), int64(LEFT_WORDS), rules.xdrop)
    right, right_ends = _bound(diagonal, int64(1), int64(RIGHT_WORDS), rules.xdrop)
    return not (left_ends & right_ends & (left + right < rules.min_score))


@compiled
def _is_hit(diagonal: _Diagonal, end: int, seed: Seed, rules: HitRules) -> bool:
    start = end - seed.span
    if not seeds_match(
        seed, _differences(diagonal, LOW, start), _differences(diagonal, HIGH, start), rules.transitions
    ):
        return False
    target, query = _both(diagonal, SEEDS, start)
    return bool(target & query & 1)


@compiled
def _scan(diagonal: _Diagonal, step: int, seed: Seed, rules: HitRules) -> tuple[int, int]:
    """The best score and the length that first has it; or a length of -1, if the hit is passed over."""
    score, best, length, scanned = 0, 0, 0, 0
    while True:
        offset = scanned if step > 0 else -scanned - WORD_BASES
        target_low, query_low = _both(diagonal, LOW, offset)
        target_high, query_high = _both(diagonal, HIGH, offset)
        target_barred, query_barred = _both(diagonal, BARRED, offset)
        outside = target_barred & target_low | query_barred & query_low
        seed_ends = bases_at(diagonal.query, SEEDS, diagonal.query_end + offset - seed.span)
        for at in range(WORD_BASES):
            bit = at if step > 0 else WORD_BASES - 1 - at
            pair = SCORES[_base(target_low, target_high, bit), _base(query_low, query_high, bit)]
            score += BARRED_SCORE if (target_barred | query_barred) >> bit & 1 else pair
            scanned += 1
            if outside >> bit & 1 or score < best - rules.xdrop:
                return best, length
            best, length = max(best, score), scanned if score > best else length
            if step < 0 and score == best and seed_ends >> bit & 1 and _is_hit(diagonal, -scanned, seed, rules):
                return 0, -1


@inlined
def _base(low: int, high: int, bit: int) -> int:
    return low >> bit & 1 | (high >> bit & 1) << 1


@compiled
def _extend(diagonal: _Diagonal, seed: Seed, rules: HitRules, segment: Ints) -> bool:
    left, before = _scan(diagonal, int64(-1), seed, rules)
    if before < 0:
        return False
    right, after = _scan(diagonal, int64(1), seed, rules)
    if left + right < rules.min_score:
        return False
    segment[TARGET], segment[QUERY] = diagonal.target_end - before, diagonal.query_end - before
    segment[LENGTH], segment[SCORE] = before + after, left + right
    for base in range(4):
        segment[BASE_MATCHES + base] = 0
    for offset in range(-before, after if left + right <= ENTROPY_FACTOR * rules.min_score else -before, WORD_BASES):
        low, query_low = _both(diagonal, LOW, offset)
        high, query_high = _both(diagonal, HIGH, offset)
        barred, query_barred = _both(diagonal, BARRED, offset)
        equal = (
            ~(low ^ query_low | high ^ query_high | barred | query_barred) & (1 << min(after - offset, WORD_BASES)) - 1
        )
        for base in range(4):
            segment[BASE_MATCHES + base] += count_bits(
                equal & (low if base & 1 else ~low) & (high if base & 2 else ~high)
            )
    return True
