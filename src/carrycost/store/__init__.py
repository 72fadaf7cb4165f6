"""Read what changed, keep it in SQLite, export it."""
