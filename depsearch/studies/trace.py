"""`depsearch trace`: a sentence's greedy derivation, step by step, beside the gold tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from depsearch.learning.imitation import Costs, Plan, imitate
from depsearch.learning.losses import Hinge
from depsearch.network.layer import softmax
from depsearch.network.scorer import KINDS, Examples
from depsearch.pipeline import annotation
from depsearch.pipeline.parser import Parser
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, display_name
from depsearch.search.episode import Episode
from depsearch.search.policy import Policy, weigh
from depsearch.search.problem import Reference, allocate, ask_oracle
from depsearch.studies.propagation import decision_errors
from depsearch.tasks.parse.derivations import Derivations
from depsearch.tasks.parse.task import PARSER
from depsearch.treebank import FORM, Sentence, heads_of, read
from depsearch.treebank.table import Rows

LONGEST = 300  # words; each step lists them all


def chosen(gold: PathLike, wanted: str | None) -> Sentence:
    """By its sent_id or else by its number, and by default the first."""
    by_number = None
    for number, sentence in enumerate((each for each in read(gold) if each.words), 1):
        if wanted in (None, sentence.sent_id):
            return sentence
        by_number = sentence if wanted == str(number) else by_number
    if not by_number:
        raise DepsearchError(f"{display_name(gold)}: has no sentence {wanted or 'at all'}")
    return by_number


def trace(parser: Parser, sentence: Sentence) -> dict[str, Any]:
    sentence.check_length(LONGEST, "a trace")
    network, parsing, gold = parser.network, parser.model.parsing, heads_of(sentence)
    batch, _ = annotation.batch_of(Rows([sentence]), parser.vocabulary, parser.source)
    policy = parsing.policy(network.heads(PARSER), network.encode(batch), batch)
    reference = parsing.derivations.reference(batch.starts, np.array(gold, np.int32))
    episode = Episode(
        policy, reference, np.arange(1), np.random.default_rng(0), np.asarray, lambda _: policy
    )
    # Under a loss whose scores are no probabilities, the roll-in is greedy.
    examples = imitate(episode, Plan(Costs.ROLL_OUT), Hinge())
    first, *later = decision_errors(policy, reference, 0, 0) or [()]
    spread = set(later) - set(decision_errors(policy, reference, 0, 1))
    steps = list(_steps(parsing.derivations, policy, reference, examples))
    for step in steps:
        key = step.pop("key")
        kind = "first" if key == first else "spread" if key in spread else "other"
        step["error"] = kind if step["error"] else None
    return {
        "sent_id": sentence.sent_id,
        "words": sentence.column(FORM),
        "gold_heads": [head if head >= 0 else None for head in gold],
        "heads": episode.output.tolist(),
        "steps": steps,
    }


def _steps(
    system: Derivations, policy: Policy, reference: Reference, examples: Examples
) -> Iterator[dict[str, Any]]:
    problem, state, decision = policy.problem, allocate(policy.problem), 0
    problem.start(state, 0)
    reference.begin(0)
    while not problem.is_final(state):
        count = weigh(policy, state)
        actions, scores, costs = policy.actions[:count], policy.scores[:count], policy.costs[:count]
        ask_oracle(reference, state, actions, costs, False)
        rolled = {int(actions[0]): 0.0}
        if count > 1:
            own = slice(*examples.starts[decision : decision + 2])
            rolled = dict(
                zip(examples.actions[own].tolist(), examples.costs[own].tolist(), strict=True)
            )
            decision += 1
        taken, moves = int(actions[scores.argmax()]), []
        for action, p, cost in zip(actions.tolist(), softmax(scores[None])[0], costs, strict=True):
            name, head, dependent = system.move(state, action)
            moves.append(
                {
                    "move": name,
                    "arc": [head, dependent] if dependent > 0 else None,
                    "taken": action == taken,
                    "probability": float(p),
                    "oracle_cost": float(cost),
                    "roll_out_cost": rolled.get(action),
                }
            )
        stack, buffer = system.describe(state)
        is_error = bool(costs[scores.argmax()] > 0)
        key = (*problem.features(state, taken)[0][1:3], taken % KINDS) if is_error else None
        yield {"stack": stack, "buffer": buffer, "moves": moves, "error": is_error, "key": key}
        problem.apply(state, taken)
