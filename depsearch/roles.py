"""Semantic roles from Python. docs/roles.md has examples."""

from depsearch.evaluation.roles import RoleScores, evaluate
from depsearch.learning.roles import train
from depsearch.pipeline.roles import RoleLabeller
from depsearch.treebank.propositions import Proposition

__all__ = ["Proposition", "RoleLabeller", "RoleScores", "evaluate", "train"]
