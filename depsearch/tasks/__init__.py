"""A folder a task, each with its examples, head, decoding and loss."""
