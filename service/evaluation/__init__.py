"""Scores a version's replies against a file of examples. It knows no transport, and needs no torch."""
