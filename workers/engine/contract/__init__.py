"""What a kind of job declares, and how any job is run."""
