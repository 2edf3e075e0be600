"""The best alignments of close genomes, at a cost that grows with their differences: seed, chain and fill, as in
MUMmer (Kurtz et al. 2004) and minimap2 (Li 2018).

    query     ─────────────────────────────────────────────────────────────
    probes    ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' ' '    a seed at every 31st base
    segments  ━━━━━━━━━ ━━━━━━━━━━━━ ━━━━━                ━━━━━━━━ ━━━━━━━━    gap-free, by `seeds`' kernels
    chains    ━━━━━━━━━┷━━━━━━━━━━━━┷━━━━━                ━━━━━━━━┷━━━━━━━━    `chaining`, and `filling` at each ┷
    leftovers                           ░░░░░░░░░░░░░░░░░░░░                   every seed, and `ydrop`

Distant genomes are mostly leftovers, and so get the same search as they would without this package.
"""
