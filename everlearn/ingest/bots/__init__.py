"""The training data that other bot frameworks export."""
