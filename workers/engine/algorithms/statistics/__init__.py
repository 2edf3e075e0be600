"""What a score means: bit scores, E-values and biased composition."""
