"""Times the running service beside its peers, and checks its answers."""
