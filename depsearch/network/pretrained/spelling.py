"""How a source spells a word before it looks it up. A model keeps the way it was trained with."""

from depsearch.treebank import normalise

# Of a source's description. One that has none is of version 1, from release 0.1.0.
VERSION = 2

_STRAIGHT = str.maketrans("\u2018\u2019\u201a\u201b\u201c\u201d\u201e\u201f", "''''" + '""""')


def spell(form: str, version: int = VERSION) -> str:
    return normalise(form).translate(_STRAIGHT) if version > 1 else normalise(form)
