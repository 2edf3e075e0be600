"""A batch's tables, which each request builds from its samples' current jobs."""
