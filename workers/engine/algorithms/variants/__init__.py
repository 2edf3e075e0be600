"""From the alignments of genomes with one reference, how they differ from it and from each other.

one_to_one ──▶ placing ──▶ anchoring ──▶ calling ──▶ listing ──▶ distances
each base      leaves out  leaves out    SNPs and    variants    SNPs between
at most once   repeats     chance pairs  indels      and regions two genomes
    │                                      │
    └──────────────▶ closeness ◀───────────┘   ANI and counts
"""
