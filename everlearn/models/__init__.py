"""The networks, and how they decode and adapt. The only part of `everlearn` that imports torch."""
