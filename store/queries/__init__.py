"""Read-only queries over the `runs` and `records` tables."""
