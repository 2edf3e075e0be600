"""FASTA, FASTQ and bare sequences, read into flat batches."""
