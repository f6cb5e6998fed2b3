"""What the gate rejects, and what it lets through."""
