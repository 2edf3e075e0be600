"""Chosen records as FASTQ or FASTA, in BGZF."""
