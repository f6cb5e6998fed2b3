"""Generation: ARPER (Mi et al. 2020)."""
