"""From the scores and costs of a configuration's legal moves to a loss and its gradient."""

import math

from depsearch.network.scorer import Scores
from depsearch.options import CHOICES
from depsearch.runtime.arrays import Floats
from depsearch.runtime.jit import helper
from depsearch.search.policy import best, log_partition
from depsearch.tasks.parse.systems.gold import MOVES
from depsearch.tasks.parse.systems.system import cheapest, first, has

LOSSES = {name: number for number, name in enumerate(CHOICES["loss"])}
LOG, EXPECTED_COST, CSOAA, HINGE, ALL_PAIRS = LOSSES.values()

# Expected cost alone has no gradient where the policy is sure and wrong, so some log-loss is kept.
# More does harm: it pushes hard towards a wild move whose one roll-out was lucky.
LOG_WEIGHT = 0.05


@helper
def apply_loss(kind: int, scores: Scores, costs: Floats, legal: int, d_scores: Floats) -> float:
    """Set `d_scores` and return the loss. `costs` is shifted so that the cheapest is zero."""
    right = cheapest(costs, legal)
    least = costs[first(right)]
    for move in range(MOVES):
        costs[move] = costs[move] - least if has(legal, move) else 0
        d_scores[move] = 0
    if kind == LOG:
        return log_loss(scores, legal, right, 1.0, d_scores)
    if kind == EXPECTED_COST:
        loss = log_loss(scores, legal, right, LOG_WEIGHT, d_scores)
        return loss + expected_cost(scores, costs, legal, d_scores)
    if kind == CSOAA:
        return cost_regression(scores, costs, legal, d_scores)
    if kind == HINGE:
        return hinge(scores, costs, legal, right, d_scores)
    return all_pairs(scores, costs, legal, d_scores)


@helper
def log_loss(scores: Scores, legal: int, right: int, weight: float, d_scores: Floats) -> float:
    """The negative log-probability of the set of cheapest moves."""
    of_all, of_right = log_partition(scores, legal), log_partition(scores, right)
    for move in range(MOVES):
        if has(legal, move):
            d_scores[move] += weight * math.exp(scores[move] - of_all)
        if has(right, move):
            d_scores[move] -= weight * math.exp(scores[move] - of_right)
    return weight * (of_all - of_right)


@helper
def expected_cost(scores: Scores, costs: Floats, legal: int, d_scores: Floats) -> float:
    normaliser, mean = log_partition(scores, legal), 0.0
    for move in range(MOVES):
        if has(legal, move):
            mean += math.exp(scores[move] - normaliser) * costs[move]
    for move in range(MOVES):
        if has(legal, move):
            d_scores[move] += math.exp(scores[move] - normaliser) * (costs[move] - mean)
    return mean


@helper
def cost_regression(scores: Scores, costs: Floats, legal: int, d_scores: Floats) -> float:
    """A score predicts minus the cost, so that the best move is still the highest."""
    loss = 0.0
    for move in range(MOVES):
        if has(legal, move):
            d_scores[move] = scores[move] + costs[move]
            loss += 0.5 * d_scores[move] * d_scores[move]
    return loss


@helper
def hinge(scores: Scores, costs: Floats, legal: int, right: int, d_scores: Floats) -> float:
    """The best of the cheapest moves must lead each other move by that move's cost."""
    wanted = rival = best(scores, right)
    for move in range(MOVES):
        if has(legal, move) and scores[move] + costs[move] > scores[rival] + costs[rival]:
            rival = move
    d_scores[rival] += 1
    d_scores[wanted] -= 1
    return float(scores[rival] + costs[rival] - scores[wanted])


@helper
def all_pairs(scores: Scores, costs: Floats, legal: int, d_scores: Floats) -> float:
    """A logistic comparison of every two moves, weighted by their difference in cost."""
    loss = 0.0
    for better in range(MOVES):
        for worse in range(MOVES):
            if has(legal, better) and has(legal, worse) and costs[better] < costs[worse]:
                pair, gap = 1 << better | 1 << worse, float(costs[worse] - costs[better])
                loss += log_loss(scores, pair, 1 << better, gap, d_scores)
    return loss
