"""From a database and queries to each query's best significant alignments, whatever engine finds them."""
