"""Which signatures occur in which samples."""
