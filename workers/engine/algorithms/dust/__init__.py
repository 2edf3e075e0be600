"""Masks DNA of low complexity, by symmetric DUST (Morgulis et al. 2006, J Comput Biol 13:1028)."""
