"""The seeds that `screen` maps by."""

from random import Random

import numpy as np

from tests.support.alleles import A, B, noisy
from workers.engine.algorithms.mapping.index import Postings, find_runs
from workers.engine.algorithms.mapping.text import Records, forward
from workers.engine.algorithms.mapping.text import dna as dna_code


def test_runs_are_the_stretches_of_shared_kmers(device):
    rng, k, code = Random(2), 11, dna_code()
    genes = [A[:300], noisy(rng, A[:300], 0.03), "A" * 40 + B[:60]]
    sample = noisy(rng, A[:200], 0.05) + "N" + A[200:300] + "\0" + "A" * 50 + B[:60] + "\0"
    joined = "".join(gene + "\0" for gene in genes)
    text = forward(code, Records(np.frombuffer(bytearray(joined.encode()), np.uint8), np.array([0, 301, 602, 703])))
    index = Postings.of(code, text.codes, k).filed(device, code, text.codes)
    letters = device.upload(np.frombuffer(bytearray(sample.encode()), np.uint8))
    runs = find_runs(device, index, letters, device.upload(code.scoring.codes), least_score=k).tolist()

    def is_seed(word):
        return len(word) == k and set(word) <= set("ACGT") and word[2:] != word[:-2] and word[3:] != word[:-3]

    words = [(at, sample[at : at + k]) for at in range(len(sample))]
    shared = {
        (at, place)
        for at, word in words
        if is_seed(word)
        for place in range(len(joined))
        if joined.startswith(word, place)
    }
    assert sorted((at + step, place + step) for at, place, count in runs for step in range(count)) == sorted(shared)
    assert not any((at - 1, place - 1) in shared for at, place, _ in runs)
