"""Jobs' tables, and the rows of their shards."""
