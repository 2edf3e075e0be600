"""The engine of DNA search, against Smith-Waterman and against sequences whose hits are known."""

import re
from collections import Counter
from fractions import Fraction
from functools import cache
from random import Random

import numpy as np
import pytest

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import LOCAL, SCORE
from workers.engine.algorithms.dp.scoring import iupac_scoring
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.algorithms.dust.interface import MASK, dust
from workers.engine.algorithms.hits.interface import Queries, Sequences
from workers.engine.algorithms.words import engine
from workers.engine.device import open_device

BLASTN = (2, -3, 5, 2)


def dna(rng, length):
    return "".join(rng.choices("ACGT", k=length))


def mutated(rng, bases, rate):
    def change(base):
        return rng.choices([dna(rng, 1), "", base + dna(rng, rng.randint(1, 4))], [14, 1, 1])[0]

    return "".join(change(base) if rng.random() < rate else base for base in bases)


def encoded(aligner, sequences):
    codes = aligner.encode([np.frombuffer("".join(f"{each}\0" for each in sequences).encode(), np.uint8)])
    return codes, np.cumsum([0, *(len(each) + 1 for each in sequences)])


def search(device, queries, targets, floor=50, costs=BLASTN, masked=None, most=1000):
    """Rows of query, target, score, the two spans and the CIGAR, in order."""
    scoring = iupac_scoring(*costs[:2])
    aligner = Aligner.build(device, scoring, LOCAL, *costs[2:], traceback=False)
    own, others = (
        Sequences(codes, device.upload(offsets))
        for codes, offsets in (encoded(aligner, each) for each in (queries, targets))
    )
    floors, most = (device.upload(np.full(len(queries), each, np.int32)) for each in (floor, most))
    wanted = Queries(own, encoded(aligner, masked)[0] if masked else own.codes, 1, floors, most)
    words = engine.WordEngine(aligner, scoring, True)
    parts = list(words.search(wanted, others, words.index(others), lambda _: None))
    assert sum(len(set(part.queries)) for part in parts) == len({query for part in parts for query in part.queries})
    return sorted(row for part in parts for row in zip(*(column.tolist() for column in part), strict=True))


def replayed(query, target, cigar, costs):
    """The score of a CIGAR that must use up both."""
    match, mismatch, gap_open, gap_extend = costs
    score = 0
    for count, operation in ((int(count), letter) for count, letter in re.findall(r"(\d+)(\D)", cigar)):
        if operation in "=X":
            assert [a == b for a, b in zip(query, target[:count], strict=False)] == [operation == "="] * count
        score += {"=": match * count, "X": mismatch * count}.get(operation, -gap_open - gap_extend * count)
        query, target = query[count * (operation != "D") :], target[count * (operation != "I") :]
    assert query == target == ""
    return score


def family(seed):
    """Query i has a relative in target i, from close to barely alike, and at its very ends too."""
    rng = Random(seed)
    queries = [dna(rng, rng.randint(150, 400)) for _ in range(12)]
    flank = lambda: dna(rng, rng.choice([0, 5, 300]))  # noqa: E731
    return queries, [flank() + mutated(rng, query, i / 40) + flank() for i, query in enumerate(queries)]


@pytest.mark.parametrize("costs", [BLASTN, (1, -2, 2, 2), (4, -5, 12, 8)])
def test_relatives_get_smith_watermans_score(device, cpu, costs):
    queries, targets = family(costs[0])
    rows = search(device, queries, targets, 25 * costs[0], costs)
    aligner = Aligner.build(cpu, iupac_scoring(*costs[:2]), LOCAL, *costs[2:], traceback=False)
    sides = (Spans(codes, at[:-1], np.diff(at) - 1) for codes, at in (encoded(aligner, s) for s in (queries, targets)))
    best = {(i, i): score for i, score in enumerate(align_all(aligner, *sides).results[SCORE])}
    assert {row[:2]: row[2] for row in rows} == best
    for query, target, score, start, end, first, last, cigar in rows:
        assert replayed(queries[query][start:end], targets[target][first:last], cigar, costs) == score


def test_each_copy_has_a_row(device):
    rng = Random(1)
    gene, spacer = dna(rng, 200), "N" * 200
    rows = search(device, [gene], [spacer.join([gene, gene + gene, gene[:40]]).lower(), "", gene[100:]])
    assert [row[1:7] for row in rows] == [
        (0, 80, 0, 40, 1000, 1040),
        *((0, 400, 0, 200, start, start + 200) for start in (0, 400, 600)),
        (2, 200, 100, 200, 0, 100),
    ]


def test_enough_exact_copies_leave_out_the_rest(device):
    gene, other = dna(Random(1), 100), dna(Random(2), 100)
    targets = [gene[1:], gene, other + other[1:], gene + gene]
    scores = {most: [row[2] for row in search(device, [gene, other], targets, most=most)] for most in (3, 4)}
    assert scores == {3: [200, 200, 200, 198, 200], 4: [198, 200, 200, 200, 198, 200]}


@pytest.mark.parametrize(("query", "target", "score"), [("A", "N", -2), ("R", "G", -1), ("R", "C", -3), ("T", "B", -1)])
def test_iupac_codes_score_as_in_blastn(device, query, target, score):
    left, right = dna(Random(1), 40), dna(Random(2), 40)
    [row] = search(device, [left + query + right], [left + target + right])
    assert (row[2], row[-1]) == (160 + score, "40=1X40=")


def test_a_long_sequence_with_tandem_repeats_is_one_hit_to_itself(device):
    rng = Random(2)
    contig = "".join(dna(rng, 1500) + dna(rng, period) * 6 for period in (7, 20, 45))
    best = max(search(device, [contig], [contig]), key=lambda row: row[2])
    assert best == (0, 0, 2 * len(contig), 0, len(contig), 0, len(contig), f"{len(contig)}=")


def test_a_masked_query_finds_its_copies_and_no_other_repeat(device):
    rng, repeat = Random(3), "CAG" * 100
    unique = dna(rng, 100)
    queries, masked = [repeat, unique + repeat], ["N" * 300, unique + "N" * 300]
    targets = [dna(rng, 500) + repeat + dna(rng, 500), repeat, repeat[:9] + "T" + repeat[10:], unique + repeat]
    rows = search(device, queries, targets, masked=masked)
    assert [row[:3] for row in rows] == [(0, 1, 600), (0, 2, 595), (1, 3, 800)]


def test_a_weaker_word_will_do_in_a_short_target(device):
    rng = Random(7)
    left, word, right = (dna(rng, length).replace("T", "A") for length in (60, 13, 60))
    spoilt = [
        "".join("T" if at < 4 or at in (6, 8, 12, 14) or at % 10 == 0 else base for at, base in enumerate(each))
        for each in (left[::-1], right)
    ]
    relative = spoilt[0][::-1] + word + spoilt[1]
    targets = [relative.ljust(length, "N") for length in (2000, 1999, 2001, 140)]
    assert [row[1] for row in search(device, [left + word + right], targets)] == [1, 3]


def test_a_low_floor_brings_single_words(device):
    word = dna(Random(4), 11)
    assert [row[2:7] for row in search(device, [word, ""], [f"NN{word}N", word[:10]], floor=22)] == [(22, 0, 11, 2, 13)]
    assert search(device, [word, ""], [word], floor=23) == []


def test_a_pair_has_the_same_rows_in_any_company_and_budget(device, cpu, monkeypatch):
    rng = Random(5)
    element = dna(rng, 60)
    queries, targets = (
        [mutated(rng, element, 0.1) + each + mutated(rng, element, 0.1)[:40] for each in side[::2]]
        for side in family(5)
    )
    alone = [
        (q, t, *row[2:])
        for q, query in enumerate(queries)
        for t, target in enumerate(targets)
        for row in search(cpu, [query], [target], 34)
    ]
    assert len(alone) > 50
    assert search(device, queries, targets, 34) == alone
    monkeypatch.setattr(engine, "_MOST_SEGMENTS", 10)
    monkeypatch.setattr(device.kernels(engine.__package__), "TASK_HITS", 64)
    assert search(device, queries, targets, 34) == alone
    assert search(open_device("cpu", threads=1, memory_budget=1 << 20), queries, targets, 34) == alone


def published_dust(bases):
    """The positions in perfect intervals, by Morgulis and others' definition."""

    @cache
    def score(start, end):
        counts = Counter(bases[at : at + 3] for at in range(start, end - 2)).values()
        return Fraction(sum(count * (count - 1) // 2 for count in counts), max(end - start - 3, 1))

    @cache
    def best_within(start, end):
        return (
            max(score(start, end), best_within(start + 1, end), best_within(start, end - 1)) if end - start > 3 else 0
        )

    spans = [(start, end) for start in range(len(bases)) for end in range(start + 4, min(start + 64, len(bases)) + 1)]
    return {at for span in spans if 2 < score(*span) == best_within(*span) for at in range(*span)}


def test_dust_masks_what_the_published_method_does(device):
    rng = Random(6)
    repeats = [mutated(rng, (dna(rng, period) * 80)[: rng.randint(20, 80)], 0.05) for period in (1, 2, 3, 4, 6)]
    sequences = [*(dna(rng, 30) + repeat + dna(rng, 30) for repeat in repeats), "A" * 6, "A" * 7, "", dna(rng, 100)]
    codes, offsets = encoded(Aligner.build(device, iupac_scoring(2, -3), LOCAL, 5, 2, traceback=False), sequences)
    masked = device.download(dust(device, Sequences(codes, device.upload(offsets))))
    expected = {start + at for start, bases in zip(offsets, sequences, strict=False) for at in published_dust(bases)}
    assert len(expected) > 150
    assert set(np.flatnonzero(masked == MASK)) == expected
