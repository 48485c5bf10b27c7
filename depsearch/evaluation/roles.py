"""Scores for semantic roles. An argument is right if its predicate, head word and role are."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from depsearch.evaluation.scores import percent
from depsearch.evaluation.sources import in_step
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name
from depsearch.treebank.propositions import Proposition, is_annotated, propositions_of, read_open


@dataclass(frozen=True)
class RoleScores:
    """Percentages, and then gold's counts."""

    precision: float
    recall: float
    f1: float
    frames: float  # of gold's predicates; one that was not found is wrong
    predicates_f1: float
    arguments: int
    predicates: int


def evaluate(gold: PathLike, system: PathLike) -> RoleScores:
    pairs = (pair for pair in in_step(read_open(gold), read_open(system)) if is_annotated(pair[0]))
    scores = scores_of((propositions_of(ours), propositions_of(theirs)) for ours, theirs in pairs)
    if not scores.predicates:
        raise DepsearchError(f"{display_name(gold)}: has no predicate in an eleventh column")
    return scores


def scores_of(sentences: Iterable[tuple[list[Proposition], list[Proposition]]]) -> RoleScores:
    n: Counter[str] = Counter()
    for pair in sentences:
        gold, system = (
            {(p.predicate, *a) for p in own for a in p.arguments.items()} for own in pair
        )
        frames, found = ({p.predicate: p.frame for p in own} for own in pair)
        n.update(gold=len(gold), system=len(system), right=len(gold & system))
        n.update(predicates=len(frames), found=len(found), both=len(frames.keys() & found.keys()))
        n.update(frames=len(frames.items() & found.items()))
    return RoleScores(
        precision=percent(n["right"], n["system"]),
        recall=percent(n["right"], n["gold"]),
        f1=percent(2 * n["right"], n["gold"] + n["system"]),
        frames=percent(n["frames"], n["predicates"]),
        predicates_f1=percent(2 * n["both"], n["predicates"] + n["found"]),
        arguments=n["gold"],
        predicates=n["predicates"],
    )
