"""The methods that kinds are built from. None knows of a kind, a table or a parameter's name."""
