"""Which genes or genomes a sample has."""
