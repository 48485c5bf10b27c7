"""Greedy search, beam search and roll-outs, each written once for any problem."""
