"""All that persists: SQL tables, the queue and artifacts."""
