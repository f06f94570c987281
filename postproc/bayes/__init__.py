"""Sequential Bayesian regime assignment."""
