"""Results as tables, text formats and pictures."""
