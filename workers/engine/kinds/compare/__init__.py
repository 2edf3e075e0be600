"""Whole-genome comparison by seed and extend."""
