"""Conditional and marginal likelihoods, and what follows from them: scores and simulation."""
