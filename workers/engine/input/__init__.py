"""Files to batches of records."""
