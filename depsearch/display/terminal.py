"""A tree as text: a word a line, with one upright for each head.

The word comes last on its line, so that neither its width nor its direction can move an arc.
"""

import click

from depsearch.display.drawing import Drawing, is_right_to_left, stack_up
from depsearch.runtime.errors import printable
from depsearch.treebank import ROOT, UNKNOWN
from depsearch.treebank.trees import preorder


def draw(drawing: Drawing) -> str:
    heads = [word.arc.head for word in drawing.words]
    labels = [printable(word.arc.label) for word in drawing.words]
    notes = [
        printable(f"✗ gold: {word.gold.head} {word.gold.label}") if word.gold else ""
        for word in drawing.words
    ]
    digits = len(str(len(heads)))
    label_width, note_width = max(map(len, labels)), max(map(len, notes))
    lines = [click.style(printable(drawing.title), bold=True)]
    for i, (arcs, word) in enumerate(zip(_arc_lines(heads), drawing.words, strict=True)):
        head = "_" if heads[i] == UNKNOWN else heads[i]
        arc = f"{labels[i]:{label_width}} {head:>{digits}}" + f" {notes[i]:{note_width}}" * any(
            notes
        )
        arc += "" if word.confidence is None else f" {word.confidence:.2f}"
        form = printable(word.form)
        if is_right_to_left(form):
            form = f"\u2068{form}\u2069"  # isolated, or it would pull its number to its other side
        lines.append(
            f"{arcs} {click.style(arc, 'red') if word.gold else arc}  {i + 1:{digits}} {form}"
        )
    for head, number, label in drawing.roles:
        named = printable(f"{label} {drawing.words[number - 1].form} ({number})")
        lines.append(f"  {named}" if head else click.style(named, bold=True))
    return "\n".join(lines) + "\n"


def _arc_lines(heads: list[int]) -> list[str]:
    families: dict[int, list[int]] = {}  # each head with its dependents
    for word, head in enumerate(heads, 1):
        if head > ROOT:
            families.setdefault(head, [head]).append(word)
    inner_first = [head for head in reversed(preorder(heads)) if head in families]
    spans = [(min(families[head]), max(families[head]) + 1) for head in inner_first]
    levels = dict(zip(inner_first, stack_up(spans, len(heads) + 1), strict=True))
    levels[ROOT] = 1 + max(levels.values(), default=0)

    # Lines are built from the word outward, two characters a level.
    grid = [[" "] * (2 * levels[ROOT] + 1) for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        reach = 2 * levels.get(word if head == UNKNOWN else head, 0)
        grid[word][:reach] = "─" * reach
        if head != UNKNOWN:
            grid[word][0] = ">"
        if head == ROOT:
            grid[word][reach] = "●"
    for head, (first, end) in zip(inner_first, spans, strict=True):
        for word in range(first, end):
            place = 0 if word == first else 2 if word == end - 1 else 1
            joints = "┬┼┴" if word == head else "╭├╰" if heads[word - 1] == head else "│││"
            grid[word][2 * levels[head]] = joints[place]
    return ["".join(reversed(line)) for line in grid[1:]]
