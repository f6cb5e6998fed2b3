"""What the costliest callers do to a server and to its other callers."""
