from dataclasses import asdict
from typing import Any

import click

from depsearch.cli.shared import echo_json, echo_table, json_option, threads_option
from depsearch.cli.train import settings
from depsearch.options.roles import GLOBAL_FEATURES, ORDERS, SHARED


@click.group()
def roles() -> None:
    """Label who did what to whom, on top of the trees."""


@roles.command()
@click.argument("treebank", metavar="TRAIN")
@click.option("--dev", metavar="DEV", help="Held-out propositions, to score on.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--order", type=click.Choice(ORDERS), help="Of the roles.  [default: frequency]")
@click.option(
    "--global-features", metavar="NAME,...",
    help=f"Of the earlier arguments, or none.  [default: {','.join(GLOBAL_FEATURES)}]",
)  # fmt: skip
@threads_option
@settings(*SHARED)
def train(**arguments: Any) -> None:
    """Train on a file of Universal Propositions.

    Here, lols has the default --roll-out reference.
    """
    from depsearch.learning import roles

    roles.train(**arguments)


@roles.command()
@click.argument("model")
@click.argument("source", metavar="[INPUT]", default="-")
@click.option("-o", "--output", default="-", metavar="OUTPUT", help="[default: standard output]")
@click.option("--spans", is_flag=True, help="Also give each argument's words, in comments.")
@threads_option
def label(model: str, source: str, output: str, spans: bool, threads: int | None) -> None:
    """Add propositions to parsed CoNLL-U."""
    from depsearch.pipeline.roles import RoleLabeller
    from depsearch.runtime.files import check_output

    check_output(output, [model])
    RoleLabeller.load(model).label_file(source, output, spans, threads)


@roles.command("eval")
@click.argument("gold")
@click.argument("system")
@json_option
def evaluate(gold: str, system: str, as_json: bool) -> None:
    """Score labelled arguments and frames."""
    from depsearch.evaluation import roles

    scores = asdict(roles.evaluate(gold, system))
    if as_json:
        echo_json(scores)
    else:
        names = "Precision", "Recall", "F1", "Frames", "Predicates"
        echo_table(zip(names, scores.values(), strict=False))
