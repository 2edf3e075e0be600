"""What people and programs touch: the HTTP API and the command line."""
