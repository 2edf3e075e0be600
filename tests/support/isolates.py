"""Draft assemblies of a known genome, with planted variants."""

from tests.support.helpers import dna, reverse_complement


def plant(rng, genome, snps, indels, apart=60):
    """The changed genome, and each change as position, ref and alt. Indels start with the base before them."""
    places = rng.sample(range(apart, len(genome) - apart, apart), snps + indels)
    changes = [(at, genome[at], rng.choice("ACGT".replace(genome[at], ""))) for at in places[:snps]]
    for at in places[snps:]:
        size = rng.choice([1, 1, 1, 2, 3, 7, 20])
        deletion, insertion = (genome[at : at + 1 + size], genome[at]), (genome[at], genome[at] + dna(rng, size))
        changes.append((at, *rng.choice([deletion, insertion])))
    return changed(genome, changes), sorted(changes)


def changed(genome, changes):
    parts, done = [], 0
    for at, ref, alt in sorted(changes):
        parts += [genome[done:at], alt]
        done = at + len(ref)
    return "".join([*parts, genome[done:]])


def left_aligned(genome, at, ref, alt):
    while len(ref) != len(alt) and ref[-1] == alt[-1]:
        at, ref, alt = at - 1, genome[at - 1] + ref[:-1], genome[at - 1] + alt[:-1]
    return at, ref, alt


def shuffled(rng, contigs):
    """In any order, and on either strand."""
    return [rng.choice([str, reverse_complement])(contig) for contig in rng.sample(contigs, len(contigs))]


def draft(rng, genome, contigs):
    cuts = sorted(rng.sample(range(1, len(genome)), contigs - 1))
    return shuffled(rng, [genome[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)])
