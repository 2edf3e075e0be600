"""Compressed files to text, on the host or on a GPU."""
