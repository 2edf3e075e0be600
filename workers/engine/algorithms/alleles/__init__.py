"""Which references a sample has, where close alleles compete for the same bases.

    assembly ─────────────────────────────────────────────────────▶ map ──▶ `copies` ──▶ `loci`
                                                                     ▲
    reads ──▶ `recruiting` ──▶ `templates` ──▶ `tournament` ──────▶ `pileup`'s consensus

Reads are first reduced to a consensus for each allele that their k-mers suggest. Those are then named as contigs are,
so one set of rules gives every identity, coverage and call.
"""
