"""From the alignments of genomes with one reference, how they differ from it and from each other.

one_to_one ──▶ placing ──▶ anchoring ──▶ calling ──▶ listing ──▶ distances
each base      leaves out  leaves out    SNPs and    variants    SNPs between
at most once   repeats     chance pairs  indels      and regions two genomes
    │                                      │           │           ▲
    └──────────────▶ closeness ◀───────────┘         words ────▶ misplaced
                     ANI and counts                  that each   leaves out what was only
                                                     genome has  aligned differently
"""
