"""Related genomes, `compare` on them, and a check of its rows."""

import re

import pytest

from tests.support.helpers import dna, fasta, reverse_complement, run, saved

HOXD70 = {"AA": 91, "TT": 91, "CC": 100, "GG": 100}
HOXD70 |= {"AG": -31, "CT": -31, "AC": -114, "GT": -114, "AT": -123, "CG": -125}
HOXD70 |= {pair[::-1]: score for pair, score in HOXD70.items()}

either_report = pytest.mark.parametrize("report", ["all", "best"])


def diverged(rng, sequence, substitutions, indels=0.0, longest=8):
    letters, at = [], 0
    while at < len(sequence):
        if (luck := rng.random()) < indels / 2:
            at += rng.randint(1, longest)
        elif luck < indels:
            letters.append(dna(rng, rng.randint(1, longest)))
        else:
            letters.append(rng.choice("ACGT") if rng.random() < substitutions else sequence[at])
            at += 1
    return "".join(letters)


def mirrored(sequence):
    """The reverse complement, in the same case."""
    pairs = zip(reverse_complement(sequence), sequence[::-1], strict=True)
    return "".join(base.lower() if before.islower() else base for base, before in pairs)


def relatives(rng, length):
    """Two records each, with copies of an element, tandem repeats, an inversion and a masked stretch."""
    element, parts = dna(rng, 400), []
    for unit in (2, 7, 45, 171):
        parts += [
            dna(rng, length // 4),
            diverged(rng, element, 0.1),
            diverged(rng, dna(rng, unit) * (500 // unit), 0.1),
        ]
    targets = ["".join(parts[:6]), "".join(parts[6:9]) + dna(rng, 300).lower() + "N" * 20 + "".join(parts[9:])]
    return [diverged(rng, targets[1].upper(), 0.2, 0.01), mirrored(diverged(rng, targets[0], 0.05, 0.002, 60))], targets


def compare(device, folder, queries, targets, identity=None, **params):
    inputs = {
        "queries": [saved(folder, "queries", fasta(queries, "q"))],
        "targets": [saved(folder, "targets", fasta(targets, "t"), identity)],
    }
    return run("compare", device, inputs, **params)


def check_rows(result, queries, targets, gap_open=400, gap_extend=30):
    """Every row against its sequences, and no pair in two of them."""
    pairs, covered = [], (set(), set())
    for row, letters in zip(result.alignments, result.letters, strict=True):
        target_name, at, target_end, query_name, start, end, strand, score, identity, cigar, *lengths = row[:12]
        target, query = targets[int(target_name[1:])].upper(), queries[int(query_name[1:])].upper()
        assert lengths == [len(target), len(query)]
        for side, name, span in (0, target_name, range(at, target_end)), (1, query_name, range(start, end)):
            covered[side].update((name, position) for position in span)
        if strand == "-":
            query, start, end = reverse_complement(query), len(query) - end, len(query) - start
        runs, texts = [(int(length), operation) for length, operation in re.findall(r"(\d+)([=XID])", cigar)], ["", ""]
        assert "".join(f"{length}{operation}" for length, operation in runs) == cigar
        assert runs[0][1] in "=X" and runs[-1][1] in "=X" and not re.search(r"([=XID])\d+\1", cigar)
        for length, operation in runs:
            above = "-" * length if operation == "I" else target[at : at + length]
            below = "-" * length if operation == "D" else query[start : start + length]
            if operation in "ID":
                score += gap_open + gap_extend * length
            else:
                own = [HOXD70.get(a + b, -100) for a, b in zip(above, below, strict=True)]
                assert all((each > 0) == (operation == "=") for each in own)
                pairs += [(target_name, query_name, strand, at + i, start + i) for i in range(length)]
                score -= sum(own)
            texts = [texts[0] + above, texts[1] + below]
            at, start = at + length * (operation != "I"), start + length * (operation != "D")
        assert (score, at, start, letters) == (0, target_end, end, tuple(texts))
        matches = sum(length for length, operation in runs if operation == "=")
        assert identity == pytest.approx(matches / len(texts[0]), abs=1e-6)
        assert row[12:15] == ("queries", "targets", len(texts[0]))
    assert len(set(pairs)) == len(pairs)
    summary = result.summary
    assert summary.alignments == len(result.alignments)
    assert summary.target_covered == round(len(covered[0]) / sum(map(len, targets)), 6)
    assert summary.query_covered == round(len(covered[1]) / sum(map(len, queries)), 6)


def inputs_of(folder, isolates, targets):
    queries = [saved(folder, f"i{number}", fasta(contigs, "q")) for number, contigs in enumerate(isolates)]
    return {"queries": queries, "targets": [saved(folder, "targets", fasta(targets, "t"))]}


def isolates_of(device, folder, isolates, targets, **params):
    return run("compare", device, inputs_of(folder, isolates, targets), keep_variants=True, **params)
