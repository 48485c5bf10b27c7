"""Trees as lists of heads: word i, counted from 1, has the head `heads[i - 1]`."""

from bisect import bisect_left
from collections.abc import Sequence

from depsearch.runtime.errors import TreeError
from depsearch.treebank.sentence import DEPREL, HEAD, NUMERALS, Sentence, label_of

ROOT = 0
UNKNOWN = -1

_MINUS_ONE = -2  # a HEAD of -1, until it is known to be the root's
_NUMBERS = {"_": UNKNOWN, "-1": _MINUS_ONE} | {text: n for n, text in enumerate(NUMERALS)}


def heads_of(sentence: Sentence) -> list[int]:
    """The HEAD column, checked to be a tree or part of one. Several roots are let through."""
    try:
        heads = [_NUMBERS[row[HEAD]] for row in sentence.words]
    except KeyError:
        heads = [_read_head(sentence, word) for word in range(1, len(sentence.words) + 1)]
    if ROOT not in heads:
        _find_roots(sentence, heads)
    if _MINUS_ONE in heads:
        place = sentence.locate(heads.index(_MINUS_ONE) + 1)
        raise TreeError(f"{place}: HEAD -1 on a word that is not the root; `_` means unknown")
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
    if cell in _NUMBERS:
        return _NUMBERS[cell]
    if not (cell.isdecimal() and len(cell) < 10):
        raise TreeError(f"{sentence.locate(word)}: HEAD `{cell[:40]}` is not a word's number")
    return int(cell)


def _find_roots(sentence: Sentence, heads: list[int]) -> None:
    """Some tools give the root -1 for its head, or itself. On any other word that is a slip."""
    marked = {word for word, head in enumerate(heads, 1) if head in (word, _MINUS_ONE)}
    labels = enumerate(sentence.column(DEPREL), 1) if marked else ()
    named = {word for word, label in labels if label_of(label).lower() == "root"}
    if marked <= named or (len(marked) == 1 and not named and UNKNOWN not in heads):
        for word in marked:
            heads[word - 1] = ROOT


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

    # An arc strays if it reaches past the nearest word, on that side of its head, whose rank is
    # before the head's or after that of its last descendant.
    last = [first + count - 1 for first, count in zip(rank, size, strict=True)]
    strays = [False] * len(heads)
    for side, words in ((-1, range(1, len(rank))), (1, range(len(heads), 0, -1))):
        earlier = _nearest_below(words, rank, rank)
        later = _nearest_below(words, [-r for r in rank], [-r for r in last])
        for word, head in enumerate(heads, 1):
            if head > ROOT and side * (word - head) > min(earlier[head], later[head]):
                strays[word - 1] = True
    return strays


def _nearest_below(words: range, values: list[int], bounds: list[int]) -> list[int]:
    """For each word, how far back in `words` the nearest one is whose value is below its bound."""
    distances = [len(values)] * len(values)
    rising: list[int] = []  # the words so far whose value is below that of every later one
    levels: list[int] = []
    for word in words:
        if count := bisect_left(levels, bounds[word]):
            distances[word] = abs(word - rising[count - 1])
        count = bisect_left(levels, values[word])
        rising[count:], levels[count:] = [word], [values[word]]
    return distances
