"""Users' files, from their upload or import to their use by a job."""
