"""Text to records, on the host or on a GPU."""
