"""Exact k-mer counts."""
