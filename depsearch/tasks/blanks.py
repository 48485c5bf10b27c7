"""The cells that `--tag` may fill."""

from operator import itemgetter

import numpy as np

from depsearch.runtime.arrays import Ints
from depsearch.tasks.task import Reading
from depsearch.treebank import UPOS

BLANK = frozenset(("_", ""))


def blank_words(reading: Reading, column: int) -> Ints:
    """Every word needs a UPOS. In another column, `_` among filled cells means none."""
    cells = list(map(itemgetter(column), reading.rows))
    if cells.count("_") == len(cells):
        return np.arange(len(cells))
    blank = np.array([cell.strip() in BLANK for cell in cells])
    if column != UPOS:
        batch = reading.batch
        blank = np.repeat(batch.by_sentence(blank) == batch.lengths, batch.lengths)
    return np.flatnonzero(blank)
