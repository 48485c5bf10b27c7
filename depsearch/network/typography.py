"""One spelling for the marks that typists and typesetters write in several ways."""

import re
import unicodedata
from collections.abc import Callable

_LIGATURES, _FULL_WIDTH = range(0xFB00, 0xFB07), range(0xFF01, 0xFF5F)
PLAIN = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bc\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),  # they only say where a line may break
    **{chr(c): unicodedata.normalize("NFKC", chr(c)) for c in [0x2026, *_LIGATURES, *_FULL_WIDTH]},
    **dict.fromkeys(["``", "''"], '"'),
}


def plainer(keep: str = "") -> Callable[[str], str]:
    """The function that spells text plainly, but for the marks in `keep`.

    A model that has learned a mark as it was printed must still be shown it so.
    """
    marks = re.compile("|".join(re.escape(mark) for mark in PLAIN if mark not in keep) or "$^")
    return lambda text: marks.sub(lambda mark: PLAIN.get(mark[0], ""), text) or text


plain = plainer()
