"""The network that words acts."""
