"""`depsearch select`: the sentences of a pool that are most worth annotating.

Those are the ones with the most expected errors a word. Each choice lowers the worth of the others
that share its doubtful words, and rules out its near-duplicates.
"""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from depsearch.pipeline.parser import ParseOptions, Parser
from depsearch.runtime.threads import lazy_map
from depsearch.treebank import FORM, MISC, Sentence, blocks, normalise_all
from depsearch.treebank.misc import confidence_in
from depsearch.treebank.sentence import COLUMNS

SHORTLIST = 10  # times the budget: the words that are kept of a pool of any size
OVERHEAD = 3  # words that a sentence costs beyond its own; keeps fragments from filling the budget
NEAR = 0.7  # the share of their words that near-duplicates have in common
FADING = 0.5  # what a word is worth for each time that it has been chosen


class Candidate(NamedTuple):
    worth: float
    number: int  # in the pool, and negative, so that the first of equals wins
    words: list[str]
    doubts: list[float]
    sentence: Sentence


def select(
    parser: Parser, pool: Iterable[Sentence], budget: int, options: ParseOptions, threads: int
) -> list[Sentence]:
    """Parsed, and the most worthwhile first."""

    def parsed(block: list[Sentence]) -> list[Sentence]:
        parser.fill(block, {**options, "confidence": True})
        return block

    fitting = (sentence for sentence in pool if 0 < len(sentence.words) <= budget)
    found = (
        s for block in lazy_map(parsed, blocks(fitting, parser.block_size), threads) for s in block
    )
    return list(_chosen(_shortlist(found, SHORTLIST * budget), budget))


def _shortlist(sentences: Iterable[Sentence], room: int) -> list[Candidate]:
    heap: list[Candidate] = []
    texts = set()
    for number, sentence in enumerate(sentences):
        words = normalise_all(sentence.column(FORM), str.lower)
        if tuple(words) not in texts:
            doubts = [1 - (confidence_in(cell) or 0) for cell in sentence.column(MISC)]
            worth = sum(doubts) / (len(words) + OVERHEAD)
            heapq.heappush(heap, Candidate(worth, -number, words, doubts, sentence))
            texts.add(tuple(words))
            room -= len(words)
            while room < 0:
                texts.remove(tuple(dropped := heapq.heappop(heap).words))
                room += len(dropped)
    return heap


def _chosen(candidates: list[Candidate], budget: int) -> Iterator[Sentence]:
    """Worth only falls, so only the leader's needs working out again."""
    heapq.heapify(queue := [(-each.worth, -each.number, each) for each in candidates])
    holders: dict[str, list[set[str]]] = {}  # the chosen sentences that have each word
    uses: Counter[str] = Counter()
    while queue and budget:
        _, number, each = heapq.heappop(queue)
        pairs, bag = zip(each.words, each.doubts, strict=True), set(each.words)
        worth = sum(d * (1 + FADING ** uses[w]) / 2 for w, d in pairs) / (
            len(each.words) + OVERHEAD
        )
        if queue and worth < -queue[0][0]:
            heapq.heappush(queue, (-worth, number, each))
        elif len(each.words) <= budget and not _is_near(bag, holders):
            budget -= len(each.words)
            uses.update(bag)
            for word in bag:
                holders.setdefault(word, []).append(bag)
            yield each.sentence


def _is_near(bag: set[str], holders: dict[str, list[set[str]]]) -> bool:
    """A near-duplicate must have one of the rarest few words."""
    rarest = sorted((holders.get(word, []) for word in bag), key=len)[
        : int(len(bag) * (1 - NEAR)) + 1
    ]
    return any(len(bag & other) >= NEAR * len(bag | other) for own in rarest for other in own)


def as_text(sentences: list[Sentence]) -> str:
    """In the ten standard columns. They no longer open documents or paragraphs."""
    stale = "newdoc", "newpar", "global.columns"
    for sentence in sentences:
        sentence.written = tuple(range(len(COLUMNS)))
        sentence.others = [
            (at, line) for at, line in sentence.others if not line.lstrip("# ").startswith(stale)
        ]
    return "".join(map(str, sentences))
