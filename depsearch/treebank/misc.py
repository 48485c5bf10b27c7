"""The attribute of MISC that holds an arc's confidence."""

import re

KEY = "Confidence="
OURS = re.compile(rf" *{KEY}([01]\.\d{{3}}) *")


def confidence_in(cell: str) -> float | None:
    return next((float(match[1]) for match in map(OURS.fullmatch, cell.split("|")) if match), None)
