"""The life of a job, the workers that run it, and the processes that keep them alive."""
