"""Exact sets of canonical k-mers, and how many of each read's windows are in one."""
