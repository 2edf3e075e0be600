"""`filter`: reads back, with or without those of a reference."""
