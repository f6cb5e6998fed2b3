"""Answers requests from loaded versions. Knows no transport."""
