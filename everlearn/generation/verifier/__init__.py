"""Decides whether a template states a shape. It trusts neither a network nor a stored row."""
