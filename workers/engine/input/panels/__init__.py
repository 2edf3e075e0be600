"""Signatures as labs keep them: in tables, and as vendors print oligos."""
