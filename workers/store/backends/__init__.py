"""Redis and the data directory, which hold everything else in the store."""
