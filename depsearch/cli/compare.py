from typing import Any

import click

from depsearch.cli.shared import echo_json, json_option, threads_option
from depsearch.cli.train import settings, train
from depsearch.options import METHODS, OPTIONS, SYSTEMS, flag


def _variant(text: str) -> dict[str, Any]:
    """The options in "lols roll-out=mixed", read by `train`'s own types."""
    method, *pairs = text.split() or [""]
    types = {flag(p.name or ""): p for p in train.params if p.name in OPTIONS}
    options: dict[str, Any] = {"method": method}
    for pair in pairs:
        name, equals, value = pair.lstrip("-").partition("=")
        parameter = types.get(flag(name))
        if not (equals and parameter and parameter.name) or name in ("method", "system", "seed"):
            raise click.BadParameter(
                f"`{pair}` is no option=value of a method", param_hint="--method"
            )
        options[parameter.name] = parameter.type.convert(value, parameter, None)
    return options


def _listed(values: tuple[str, ...]) -> list[str]:
    return [each.strip() for value in values for each in value.split(",")]


@click.command()
@click.argument("treebanks", metavar="TRAIN...", nargs=-1, required=True)
@click.option("--dev", metavar="DEV", help="The trees to score on.  [default: the folder's]")
@click.option("-o", "--output", default="comparison", show_default=True, metavar="FOLDER")
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    default=["static,dagger,lols"],
    metavar="'NAME [OPTION=VALUE]...'",
    help=f"Any of {', '.join(METHODS)}, as in 'lols roll-out=mixed'."
    " Repeat it, or use commas.  [default: static,dagger,lols]",
)
@click.option(
    "--system",
    "--systems",
    "systems",
    multiple=True,
    default=["swap"],
    metavar="NAME",
    help=f"Any of {', '.join(SYSTEMS)}. Repeat it, or use commas.  [default: swap]",
)
@click.option(
    "--seeds", type=click.IntRange(1, 100), default=3, show_default=True, help="Runs of each."
)
@settings("preset", "context", "epochs")
@threads_option
@json_option
def compare(
    treebanks: tuple[str, ...],
    dev: str | None,
    output: str,
    methods: tuple[str, ...],
    systems: tuple[str, ...],
    seeds: int,
    threads: int | None,
    as_json: bool,
    **common: Any,
) -> None:
    """Train a grid of methods, systems and seeds, and write a table and an HTML report.

    Finished runs are kept in FOLDER, so the same command picks up where it stopped.
    """
    from depsearch.studies import grid, report

    variants = {name: common | _variant(name) for name in _listed(methods)}
    cells = grid.run_grid(treebanks, dev, output, variants, _listed(systems), seeds, threads)
    summaries = report.write(cells, [*treebanks], output)
    if as_json:
        echo_json(summaries)
    else:
        click.echo(report.table(summaries))
