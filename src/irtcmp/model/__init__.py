"""What a model is, apart from any way of fitting it."""
