"""Trees as lists of heads: word i, counted from 1, has the head `heads[i - 1]`."""

from collections.abc import Sequence

from depsearch.runtime.errors import TreeError
from depsearch.treebank.sentence import HEAD, NUMERALS, Sentence

ROOT = 0
UNKNOWN = -1

_NUMBERS = {"_": UNKNOWN} | {numeral: number for number, numeral in enumerate(NUMERALS)}


def heads_of(sentence: Sentence) -> list[int]:
    """The HEAD column, checked to be a tree or part of one. Several roots are let through."""
    try:
        heads = [_NUMBERS[row[HEAD]] for row in sentence.words]
    except KeyError:
        heads = [_read_head(sentence, word) for word in range(1, len(sentence.words) + 1)]
    if heads and (head := max(heads)) > len(heads):
        place = sentence.locate(heads.index(head) + 1)
        raise TreeError(f"{place}: HEAD {head} in a sentence of {len(heads)} words")
    if cycle := find_cycle(heads):
        *rest, last = cycle
        cause = f"word {last} is its own head"
        if rest:
            cause = f"words {', '.join(map(str, rest[:20]))} and {last} form a cycle"
        raise TreeError(f"{sentence.locate(cycle[0])}: {cause}")
    return heads


def _read_head(sentence: Sentence, word: int) -> int:
    # A data frame with a gap in this column writes its numbers as 2.0.
    cell = sentence.words[word - 1][HEAD].strip().removesuffix(".0") or "_"
    if cell == "_":
        return UNKNOWN
    if not (cell.isdecimal() and len(cell) < 10):
        raise TreeError(f"{sentence.locate(word)}: HEAD `{cell[:40]}` is not a word's number")
    return int(cell)


def find_cycle(heads: Sequence[int]) -> list[int]:
    """The words of a cycle, in order, if there is one."""
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        word = start
        while word > ROOT and not reached_from[word]:
            reached_from[word] = start
            word = heads[word - 1]
        if word > ROOT and reached_from[word] == start:
            cycle = [word]
            while heads[cycle[-1] - 1] != word:
                cycle.append(heads[cycle[-1] - 1])
            return sorted(cycle)
    return []


def preorder(heads: Sequence[int]) -> list[int]:
    """The root, then each word before its descendants. An unknown head counts as the root."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[max(head, ROOT)].append(word)
    order, stack = [], [ROOT]
    while stack:
        order.append(word := stack.pop())
        stack += children[word]
    return order


def nonprojective(heads: Sequence[int]) -> list[bool]:
    """For each word, whether its arc spans a word that does not descend from its head."""
    # In preorder, a word's descendants are the next `size - 1` words.
    rank, size = [0] * (len(heads) + 1), [1] * (len(heads) + 1)
    for position, word in reversed(list(enumerate(preorder(heads)))):
        rank[word] = position
        if word != ROOT:
            size[max(heads[word - 1], ROOT)] += size[word]

    def strays(word: int, head: int) -> bool:
        between = rank[min(word, head) + 1 : max(word, head)]
        return not rank[head] <= min(between) <= max(between) < rank[head] + size[head]

    return [h > ROOT and abs(h - word) > 1 and strays(word, h) for word, h in enumerate(heads, 1)]
