"""Scores, breakdowns and significance. Needs no model, and no numba."""

from depsearch.evaluation.scores import Scores, evaluate

__all__ = ["Scores", "evaluate"]
