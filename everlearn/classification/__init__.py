"""The networks that label text."""
