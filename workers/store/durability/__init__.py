"""Copying what is stored, and noticing when any of it is damaged or lost."""
