"""Everlearn: a server for dialog systems that keeps learning while it serves."""
