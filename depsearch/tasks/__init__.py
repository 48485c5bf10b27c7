"""A folder a task, each with its targets, head, decoding and loss."""
