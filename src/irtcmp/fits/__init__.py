"""A fitted model, and what can be read from it."""
