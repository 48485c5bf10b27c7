"""Options and output that several commands have."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click

from depsearch.runtime.errors import printable

threads_option = click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print unrounded JSON.")
encoder_option = click.option(
    "--encoder", metavar="NAME_OR_FOLDER", help="Where the model's encoder is, if it has moved."
)
device_option = click.option(
    "--device",
    metavar="NAME",
    help="For an encoder: cpu, cuda, cuda:1, mps.  [default: CUDA if any]",
)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def echo_table(rows: Iterable[Sequence[Any]], headers: Sequence[str] = ()) -> None:
    from tabulate import tabulate

    cells = [[printable(c) if isinstance(c, str) else c for c in row] for row in rows]
    texts = [i for i, cell in enumerate(cells[0]) if isinstance(cell, str)] if cells else False
    style = "simple" if headers else "plain"
    click.echo(tabulate(cells, headers, style, floatfmt=".2f", disable_numparse=texts))


def echo_groups(title: str, groups: dict[str, dict[str, Any]]) -> None:
    click.echo()
    rows = [(name, group["words"], group["uas"], group["las"]) for name, group in groups.items()]
    echo_table(rows, (title, "words", "UAS", "LAS"))
