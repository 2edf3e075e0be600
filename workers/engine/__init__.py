"""Sequence files in, Arrow tables out."""
