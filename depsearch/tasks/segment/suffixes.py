"""Rules that split a form by its ending: `n't` off a verb, or *du* into *de le*.

A rule gives the parts that replace a suffix, and the longest suffix wins. A suffix that starts
with a space is a whole form, so the same table is also the lexicon.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from depsearch.network.typography import PLAIN

Rules: TypeAlias = dict[str, list[str]]

LONGEST_SUFFIX = 8
SUPPORT = 2  # the distinct forms that a rule needs to be trusted on unseen ones
_ONE_FOR_ONE = str.maketrans({a: b for a, b in PLAIN.items() if len(a) == len(b) == 1} | {"İ": "i"})


def fold(form: str) -> str:
    """Plain, in lower case, and as long as before."""
    return form.translate(_ONE_FOR_ONE).lower()


def learn_rules(examples: Iterable[tuple[str, Sequence[str]]]) -> Rules:
    """Few rules that give each form its commonest parts."""
    counts = Counter((" " + fold(form), tuple(map(fold, parts))) for form, parts in examples)
    lexicon = {form: [" " + one, *rest] for (form, (one, *rest)), _ in counts.most_common()[::-1]}
    telling = {s for form, parts in lexicon.items() if len(parts) > 1 for s in _suffixes(form)}
    votes: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for form, (first, *rest) in lexicon.items():
        for suffix in filter(telling.__contains__, _suffixes(form)):
            stem = form.removesuffix(suffix)
            votes[suffix][(first[len(stem) :], *rest) if first.startswith(stem) else ()] += 1
    rules: Rules = {}
    for suffix in sorted(votes, key=len):
        [(parts, count)] = votes[suffix].most_common(1)
        trusted = parts and count >= SUPPORT and 2 * count > votes[suffix].total()
        if trusted and _apply(rules, suffix) != list(parts):
            rules[suffix] = list(parts)
    return rules | {form: parts for form, parts in lexicon.items() if _apply(rules, form) != parts}


def split_form(rules: Rules, form: str) -> list[str]:
    """The parts of a form, in its own case. Without a rule, it is its only part."""
    parts = _apply(rules, " " + (folded := fold(form)))
    parts[0] = parts[0][1:]
    if len(parts) == 1 or not all(part and part == part.strip() for part in parts):
        return [form]
    if "".join(parts) == folded:
        letters = iter(form)
        return ["".join(next(letters) for _ in part) for part in parts]
    if len(form) > 1 and form.isupper():
        return [part.upper() for part in parts]
    kept = next((i for i, c in enumerate(parts[0]) if folded[i : i + 1] != c), len(parts[0]))
    first = form[:kept] + parts[0][kept:]
    return [first[0].upper() + first[1:] if form[0].isupper() else first, *parts[1:]]


def _suffixes(form: str) -> list[str]:
    """Longest first."""
    return [form[-n:] for n in range(min(len(form), LONGEST_SUFFIX), 0, -1)]


def _apply(rules: Rules, form: str) -> list[str]:
    for suffix in form, *_suffixes(form):
        if parts := rules.get(suffix):
            return [form.removesuffix(suffix) + parts[0], *parts[1:]]
    return [form]
