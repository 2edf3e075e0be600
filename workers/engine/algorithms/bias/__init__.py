"""Biased composition in proteins: repeats within one, and how far a pair's letters inflate its chance scores."""
