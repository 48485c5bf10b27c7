"""Transition systems, each with its oracle."""
