"""Checks and times the whole path on a GPU, with no network and no data."""
