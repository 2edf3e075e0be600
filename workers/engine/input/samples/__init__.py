"""From a sample sheet and a list of files to each sample's reads."""
