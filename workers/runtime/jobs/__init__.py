"""The life of a job or a batch: submission, queueing, changes of state, and recovery."""
