"""The network: what runs once a sentence, so that a parser step is nearly free.

Each layer's forward pass returns its output and the function that takes the gradient back.
"""
