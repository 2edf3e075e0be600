"""The engine that runs jobs, the store that keeps them, and the workers between the two."""

__version__ = "0.1.0"
