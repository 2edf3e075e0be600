"""Exact pairwise alignment, in batches."""
