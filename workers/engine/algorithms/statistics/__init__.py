"""What a score means: bit scores and E-values."""
