"""Semantic roles by imitation learning, after Wolfe, Dredze and Van Durme (2016)."""
