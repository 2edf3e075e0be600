"""The seeded engine for proteins, against its rules written plainly, and against Smith-Waterman."""

from collections import defaultdict
from math import inf

import numpy as np
import pytest

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import GLOBAL, LOCAL
from workers.engine.algorithms.dp.scoring import protein_scoring
from workers.engine.algorithms.dp.tasks import align_all
from workers.engine.algorithms.hits.interface import Found, Queries, Sequences
from workers.engine.algorithms.join import engine, seeds
from workers.engine.algorithms.join.interface import join_kernels
from workers.engine.device import open_device

AMINO_ACIDS = list("ARNDCQEGHILKMFPSTWYV")
CLASS = {letter: letters for letters in seeds.CLASSES for letter in letters}
BLOSUM62 = "BLOSUM62", 11, 1


def protein(rng, length):
    return "".join(rng.choice(AMINO_ACIDS, length))


def relative(rng, letters, changed, gapped=0.02, longest_gap=12):
    out, i = [], 0
    while i < len(letters):
        if rng.random() < gapped:
            gap = rng.integers(1, longest_gap + 1)
            out, i = (out, i + gap) if rng.random() < 0.5 else ([*out, protein(rng, gap)], i)
        out.append(rng.choice([*AMINO_ACIDS, "X", "*"]) if rng.random() < changed else letters[i : i + 1])
        i += 1
    return "".join(out)


def families(seed):
    """Queries of each tier, some masked in lower case, and targets with relatives, repeats and empty records."""
    rng = np.random.default_rng(seed)
    unit = protein(rng, 30)
    queries = [protein(rng, n) for n in (0, 5, 24, 50, 56, 57, 104, 105, 260)]
    queries += ["q" * 40, "".join(relative(rng, unit, 0.2) for _ in range(5))]
    queries[6] = queries[6][:30] + queries[6][30:75].lower() + queries[6][75:]
    repeats = ["".join(rng.choice(list("rsapgc"), 36)) for _ in range(2)]
    queries.append("*" * 10 + repeats[0] + "*" * 220 + repeats[1] + "*" * 500)
    targets = [query.upper() for query in queries[:7]] + ["Q" * 45, "", unit * 7, *map(str.upper, repeats)]
    for query in queries[3:9]:
        copies = (relative(rng, query.upper(), rng.uniform(0.1, 0.6)) for _ in range(2))
        targets.append(protein(rng, rng.integers(40)).join(copies))
    drifting = queries[8]
    return queries, [*targets, "".join(drifting[i : i + 30] for i in range(0, 260, 40))]


def sequences(aligner, records):
    codes = aligner.encode([np.frombuffer("".join(f"{each}\0" for each in records).encode(), np.uint8)])
    return Sequences(codes, aligner.device.upload(np.cumsum([0, *(len(each) + 1 for each in records)])))


def search(device, queries, targets, several, floor=60, scheme=BLOSUM62, frames=1):
    """The engine's parts."""
    scoring = protein_scoring(scheme[0], 0, 0)
    aligner = Aligner.build(device, scoring, LOCAL, *scheme[1:], traceback=False)
    masked = sequences(aligner, ["".join("X" if x.islower() else x for x in each) for each in queries]).codes
    floors, most = (device.upload(np.full(len(queries), n, np.int32)) for n in (floor, 1 << 30))
    joiner, targets = engine.JoinEngine(aligner, scoring, several), sequences(aligner, targets)
    own = Queries(sequences(aligner, queries), masked, frames, floors, most[::frames])
    return list(joiner.search(own, targets, joiner.index(targets), lambda _: None))


def rows(parts):
    return sorted(zip(*(column.tolist() for column in Found.join(parts)[:7]), strict=True))


def best_scores(mode, queries, targets):
    aligner = Aligner.build(open_device("cpu"), protein_scoring("BLOSUM62", 0, 0), mode, 11, 1, traceback=False)
    sides = (sequences(aligner, side) for side in (queries, targets))
    return align_all(aligner, *(Spans(codes, at[:-1], np.diff(at) - 1) for codes, at in sides)).results[0].tolist()


class Plainly:
    """`interface`'s rules for one pair."""

    def __init__(self, query, target, several, floor, scheme):
        scoring = protein_scoring(scheme[0], 0, 0)
        self.masked, self.query, self.target, self.several, self.floor = query, query.upper(), target, several, floor
        self.open, self.extend = scheme[1:]
        self.scores = scoring.scores[np.ix_(*(scoring.codes[list(x.encode())] for x in (query, target)))].tolist()
        tiers = seeds.TRANSLATED_TIERS if several else seeds.PROTEIN_TIERS
        self.tier = next(tier for tier in tiers if len(query) <= tier.longest)

    def seed_hits(self):
        def window(letters, at):
            return [CLASS.get(letters[i]) if 0 <= i < len(letters) else None for i in range(at - 10, at + 22)]

        shapes = [[i for i, bit in enumerate(shape) if bit == "1"] for shape in self.tier.shapes]
        for number, shape in enumerate(shapes):
            places = defaultdict(list)
            for j in range(len(self.target)):
                theirs = window(self.target, j)
                places[tuple(theirs[10 + k] for k in shape)].append((j, theirs))
            for i in range(len(self.query)):
                plain, whole = window(self.masked, i), window(self.query, i)
                plain = [*whole] if all(len({*half} - {None}) >= 7 for half in (whole[:16], whole[16:])) else plain
                starts_step = i % 8 == 0 and i + 8 <= len(self.query) and self.masked[i].islower()
                is_in_gene = len({*whole[10:18]}) >= 2 and not (i >= 256 and self.masked[i - 256].islower())
                is_sampled = i % max(len(self.query) // 16, 8) == 0 or (starts_step and is_in_gene)
                has_copy_seed = number == 0 and plain != whole and is_sampled
                for own in [plain, whole][: 1 + has_copy_seed]:
                    seed = tuple(own[10 + k] for k in shape)
                    for j, theirs in places[seed] if all(seed) else ():
                        like = {k for k in range(32) if own[k] and own[k] == theirs[k]}
                        follows = any(
                            like >= {start + k for k in other}
                            for n, other in enumerate(shapes[: number + 1])
                            for start in range(32 if n < number else 10)
                        )
                        is_near_copy = 4 * len(like) >= 3 * sum(map(bool, own))
                        counts = is_near_copy if own is whole else not (len(like) >= 20 and follows)
                        if counts and len(like) >= self.tier.least_matches:
                            yield i + 4, j + 4

    def reach(self, i, j, step, goes_on):
        if step > 0:
            pairs = [(i + k, j + k) for k in range(min(32, len(self.query) - i, len(self.target) - j))]
        else:
            pairs = [(i - 1 - k, j - 1 - k) for k in range(min(32, i, j))]
        sums = np.cumsum([0] + [self.scores[a][b] for a, b in pairs])
        score, moved = int(sums.max()), step * int(sums.argmax())
        more = self.reach(i + moved, j + moved, step, True) if goes_on and abs(moved) > 16 else (0, 0)
        return score + more[0], moved + more[1]

    def anchors(self):
        for i, j in self.seed_hits():
            if 100 * sum(self.reach(i, j, step, False)[0] for step in (-1, 1)) >= self.tier.anchor_percent * self.floor:
                left, right = (self.reach(i, j, step, self.several) for step in (-1, 1))
                shift = (left[1] + right[1]) // 2
                yield -left[0] - right[0], i + shift, j + shift

    def sweep(self, scores, width, drop, enough):
        """Cells are keyed by their column."""
        best, middle, columns = (0, 0, 0), 0, len(scores[0]) if scores else 0
        h = {c: -self.open - self.extend * c if c else 0 for c in range(min(columns + 1, width // 2))}
        h, f = {c: cell for c, cell in h.items() if cell >= -drop}, {}
        for r, row in enumerate(scores, 1):
            if best[0] >= enough or not h:
                break
            above, h, e = h, {}, -inf
            band = range(max(r + middle - width // 2, 0), min(r + middle + width // 2, columns + 1))
            f = {c: max(f.get(c, -inf), above.get(c, -inf) - self.open) - self.extend for c in band}
            for c in band:
                cell = max(above[c - 1] + row[c - 1] if c - 1 in above else -inf, e, f[c])
                e = max(e, cell - self.open) - self.extend
                if cell >= best[0] - drop:
                    h[c] = cell
            if h and max(h.values()) > best[0]:
                c = max(h, key=h.get)
                best, off = (h[c], r, c), c - r - middle
                middle += np.sign(off) * width // 32 if abs(off) >= width // 8 else 0
                h, f = ({c: x for c, x in y.items() if -width <= 2 * (c - r - middle) < width} for y in (h, f))
        return best

    def box(self, i, j, width, gap, enough):
        drop = self.open + gap * self.extend
        ahead = self.sweep([row[j:] for row in self.scores[i:]], width, drop, enough)
        back = self.sweep([row[:j][::-1] for row in self.scores[:i][::-1]], width, drop, enough - ahead[0])
        return ahead[0] + back[0], i - back[1], i + ahead[1], j - back[2], j + ahead[2]

    def boxes(self):
        anchors, kept, promising = sorted(self.anchors()), [], self.floor * 3 // 4
        width = 256 if min(len(self.query), len(self.target)) > 64 else 64
        while anchors:
            box = self.box(*anchors[0][1:], 32, engine.NARROW_GAP, promising)
            if box[0] >= promising and not self.several:
                return [box]
            if box[0] >= promising:
                box = self.box(*anchors[0][1:], width, engine.WIDE_GAP, inf)
            if box[0] >= self.floor:
                joined = [x for x in kept if x[1::2] == box[1::2] or x[2::2] == box[2::2]]
                inside = [x for x in kept if box[1] <= x[1] <= x[2] <= box[2] and box[3] <= x[3] <= x[4] <= box[4]]
                kept = [x for x in kept if x[0] >= box[0] or x not in joined + inside]
                kept += [box] * all(x[0] < box[0] for x in joined)
            anchors = [a for a in anchors if not (box[1] <= a[1] <= box[2] and box[3] <= a[2] <= box[4])]
        return kept


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "several", "floor", "scheme"),
    [
        (1, False, 90, BLOSUM62),
        (2, True, 60, BLOSUM62),
        (3, True, 35, ("PAM30", 9, 1)),
        (4, True, 90, ("PAM250", 11, 3)),
    ],
)
def test_boxes_follow_the_rules(device, seed, several, floor, scheme):
    queries, targets = families(seed)
    expected = [
        (q, t, *box)
        for q, query in enumerate(queries)
        for t, target in enumerate(targets)
        for box in Plainly(query, target, several, floor, scheme).boxes()
    ]
    assert len(expected) > 10
    assert rows(search(device, queries, targets, several, floor, scheme)) == sorted(expected)


def test_alignments_are_nearly_always_the_best(device):
    rng = np.random.default_rng(5)
    queries = [protein(rng, rng.integers(110, 300)) for _ in range(40)]
    targets = [protein(rng, 20) + relative(rng, query, 0.5, 0.01, 25) + protein(rng, 20) for query in queries]
    found = rows(search(device, queries, targets, True))
    best = {}
    for q, t, score, *_ in found:
        best[q, t] = max(score, best.get((q, t), 0))
    exact = best_scores(LOCAL, queries, targets)
    assert all(0 < best[i, i] <= score for i, score in enumerate(exact))
    assert sum(best[i, i] == score for i, score in enumerate(exact)) >= 36

    spans = [(queries[q][a:b], targets[t][c:d]) for q, t, _, a, b, c, d in found]
    assert all(
        row[2] <= score for row, score in zip(found, best_scores(GLOBAL, *zip(*spans, strict=True)), strict=True)
    )


@pytest.mark.parametrize(("several", "own_targets"), [(False, slice(None)), (True, slice(None)), (True, slice(9, 10))])
def test_results_do_not_depend_on_the_cuts(device, monkeypatch, several, own_targets):
    queries, targets = families(6)
    targets = targets[own_targets]
    whole = rows(search(device, queries, targets, several))
    backwards = rows(search(device, queries[::-1], targets[::-1], several))
    assert sorted((len(queries) - 1 - q, len(targets) - 1 - t, *box) for q, t, *box in backwards) == whole

    monkeypatch.setattr(engine, "SLICE_LETTERS", 100)
    monkeypatch.setattr(engine, "_BYTES_PER_ANCHOR", device.workspace_bytes // 40)
    monkeypatch.setattr(join_kernels(device), "TASK_LETTERS", 1000)
    monkeypatch.setattr(engine, "_LEAST_LETTERS", 100)
    parts = search(device, queries, targets, several, frames=3)
    assert whole and rows(parts) == whole
    owners = [query for part in parts for query in np.unique(part.queries // 3)]
    assert len(parts) > 1 and owners == sorted(set(owners))


@pytest.mark.parametrize("several", [False, True])
def test_a_masked_query_finds_its_copies_and_not_all_that_is_like_it(device, several):
    rng = np.random.default_rng(7)
    protamine = "MARYRCCRSQSRSRYYRQRQRSRRRRRRSCQTRRRAMRCCRPRYRPRCRRH"
    queries = [protamine, "Q" * 1600, "GPP" * 100, "".join(rng.choice(list("KE"), 200))]
    targets = [*queries, relative(rng, queries[3], 0.2, 0), protein(rng, 50) + "Q" * 12 + protein(rng, 50)]
    found = rows(search(device, [query.lower() for query in queries], targets, several))
    assert {row[:2] for row in found} == {(0, 0), (1, 1), (2, 2), (3, 3), (3, 4)}
    if several:
        assert all(
            max(row[2:] for row in found if row[:2] == (i, i))[1:] == (0, len(x)) * 2 for i, x in enumerate(queries)
        )


@pytest.mark.parametrize("period", [17, 20, 28])
def test_a_tandem_repeat_aligns_with_its_copy_in_register(device, period):
    rng = np.random.default_rng(period)
    repeat = protein(rng, period) * 10
    found = rows(search(device, [protein(rng, 40) + "*" * 9 + repeat], [repeat], True))
    assert [row[3:] for row in found] == [(49, 49 + len(repeat), 0, len(repeat))]


@pytest.mark.parametrize("is_query", [False, True])
def test_each_copy_in_a_long_frame_has_its_box(device, is_query):
    gene = protein(np.random.default_rng(8), 150)
    starts = [0, 150, 32_700, 32_900, 70_000]
    frame = ""
    for start in starts:
        frame += "*" * (start - len(frame)) + gene
    found = rows(search(device, *([[frame], [gene]] if is_query else [[gene], [frame]]), True))
    places = [((start, start + 150), (0, 150)) for start in starts]
    assert [row[3:] for row in found] == [a + b if is_query else b + a for a, b in places]


def test_nothing_is_found_in_nothing(device):
    assert rows(search(device, ["", "XXXXXXXXXXXXXXXX"], ["", "XXXXXXXXXXXXXXXX"], True)) == []
