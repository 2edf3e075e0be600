"""Many patterns in a text, with ambiguous letters and substitutions."""
