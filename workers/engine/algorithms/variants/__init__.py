"""From the alignments of genomes with one reference, how they differ from it and from each other.

alignments ──▶ one_to_one ──▶ placing ──▶ calling ──▶ listing ──▶ distances
               each base      leaves out  SNPs and    variants    SNPs between
               at most once   repeats     indels      and regions two genomes
                   │                         │
                   └──────▶ closeness ◀──────┘   ANI and counts
"""
