"""Protein database search."""
