"""From the alignments of genomes with one reference, how they differ from it and from each other.

alignments ──▶ one_to_one ──▶ placing ──▶ calling ──▶ distances
               each base      leaves out   SNPs and    SNPs between
               at most once   repeats      indels      two genomes
"""
