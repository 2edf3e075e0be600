"""Signatures and samples for the tests of `match`."""

from tests.support.helpers import dna, fasta, reverse_complement, run, saved


def match(device, folder, samples, signatures, **params):
    """The samples are named r0, r1 and so on, and the signatures s0, s1."""
    inputs = {
        "samples": [saved(folder, "samples.fa", fasta(samples))],
        "signatures": [saved(folder, "signatures.fa", fasta(signatures, "s"))],
    }
    return run("match", device, inputs, **params)


def blurred(rng, sequence, rate):
    """With substitutions, ambiguous letters, and runs of N."""
    letters = [rng.choice("ACGTNNNRYSWKMBDHVXU") if rng.random() < rate else letter for letter in sequence]
    if letters and rng.random() < 4 * rate:
        start = rng.randrange(len(letters))
        run_of_n = letters[start : start + rng.choice([3, 10, 30, 150])]
        letters[start : start + len(run_of_n)] = "N" * len(run_of_n)
    return rng.choice([str, str.lower])("".join(letters))


def scenario(rng, count, lengths, rate):
    """Signatures, and samples with copies of them: at either end, cut off by it, or inside."""
    clean = [dna(rng, rng.choice(lengths)) for _ in range(count)]
    samples = ["", "N" * rng.randrange(300)]
    for _ in range(8):
        copies = [rng.choice([str, reverse_complement])(rng.choice(clean)) for _ in range(rng.randint(1, 3))]
        sample = dna(rng, rng.choice([0, 0, 7, 40])).join(["", *copies, ""])
        cut = rng.choice([0, 0, rng.randrange(len(sample))])
        samples += [blurred(rng, part, rate) for part in (sample[:cut], sample[cut:])]
    rng.shuffle(samples)
    return samples, [blurred(rng, signature, rate / 2) for signature in clean]


def edited(rng, sequence, edits):
    for _ in range(edits):
        at = rng.randrange(len(sequence) + 1)
        sequence = sequence[:at] + dna(rng, rng.randrange(2)) + sequence[at + rng.randrange(2) :]
    return sequence
