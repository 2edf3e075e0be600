"""Files, jobs, batches, results and keys: the only code that knows the service's Redis keys and paths."""
