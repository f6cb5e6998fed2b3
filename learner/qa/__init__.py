"""Question answering: MbPA++, and the faster default that builds on it."""
