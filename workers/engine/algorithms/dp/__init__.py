"""Pairwise alignment by dynamic programming: scores, ends and tracebacks."""
