"""A model: its components in order, its file, and the workers that run it."""
