"""What an annotation scheme calls things, and whether a treebank follows UD's."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from depsearch.runtime.arrays import Bools, Ints

CONTENT_RELATIONS = frozenset(
    ("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
     "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod",
     "nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative",
     "xcomp")
)  # fmt: skip
FUNCTION_RELATIONS = frozenset(("aux", "case", "cc", "clf", "cop", "det", "mark"))
_VERSION_1_RELATIONS = frozenset(
    ("auxpass", "csubjpass", "dobj", "foreign", "mwe", "name", "neg", "nsubjpass", "remnant")
)
UD_RELATIONS = CONTENT_RELATIONS | FUNCTION_RELATIONS | _VERSION_1_RELATIONS | {"punct"}
UD_TAGS = frozenset(
    ("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN",
     "PUNCT", "SCONJ", "SYM", "VERB", "X")
)  # fmt: skip
_UNIVERSAL_FEATURES = frozenset(
    ("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
     "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
     "Tense", "VerbForm", "Voice")
)  # fmt: skip

# Stanford's labels, the nearest to UD's, differ on about a quarter of the words; slips are rarer.
_UD_SHARE = 0.9
_PENN_PUNCTUATION = frozenset(("`", "``", "-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"))


def universal(label: str) -> str:
    """A relation without its subtype."""
    return label.partition(":")[0]


def universal_features(cell: str) -> str:
    """A FEATS cell in one order, with only the features that CoNLL 2018 scores."""
    pairs = (pair for pair in cell.split("|") if pair.partition("=")[0] in _UNIVERSAL_FEATURES)
    return "|".join(sorted(pairs))


def among(names: Iterable[str], wanted: Iterable[str]) -> Bools:
    """For each name, whether it is wanted, whatever its subtype."""
    return np.array([universal(name) in wanted for name in names])


def follows_ud(relations: list[str], labels: Ints) -> bool:
    """Whether nearly all the labels that are given are UD's. They index `relations`."""
    given = np.count_nonzero(~among(relations, {"_"})[labels])
    return bool(0 < _UD_SHARE * given <= np.count_nonzero(among(relations, UD_RELATIONS)[labels]))


def is_punctuation(form: str, tag: str, label: str, ud: bool) -> bool:
    """By UD's tag or relation; where neither can tell, by the form, as in CoNLL-X."""
    relation = universal(label)
    if tag == "PUNCT" or relation == "punct":
        return True
    if (ud and relation in UD_RELATIONS) or (relation == "_" and tag in UD_TAGS):
        return False
    is_withheld = form == "_"
    return form in _PENN_PUNCTUATION or (
        not is_withheld and all(unicodedata.category(c).startswith("P") for c in form)
    )
