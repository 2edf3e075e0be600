"""Seed and extend, for DNA."""
