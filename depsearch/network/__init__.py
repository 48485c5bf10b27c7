"""The network: what runs once a sentence, so that a step of search is nearly free.

It knows no task. A layer has one forward pass, with its gradient under it. Given no tape, the
forward pass keeps nothing and drops nothing out.
"""
