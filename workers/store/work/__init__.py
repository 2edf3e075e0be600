"""The records of jobs, batches, callbacks and workers, with their indexes."""
