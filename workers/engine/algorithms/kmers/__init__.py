"""Exact k-mer counts, by sorting."""
