"""SAM 1.6, from the tables that `output.alignments` describes. `lines.sam` writes it."""
