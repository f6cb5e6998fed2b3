"""Writes rows as files that upload again to the same rows."""
