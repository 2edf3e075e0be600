"""Every query against every target, for scores alone."""
