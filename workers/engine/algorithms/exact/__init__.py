"""Exact copies of whole short sequences, which seeds may miss."""
