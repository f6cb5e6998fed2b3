"""The networks that word acts."""
