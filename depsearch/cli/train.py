import os
from collections.abc import Callable
from typing import Any

import click

from depsearch.cli.shared import device_option, threads_option
from depsearch.options import OPTIONS, UNLABELLED_WORDS, flag
from depsearch.options.table import methods_with


def settings(*names: str) -> Callable[[Any], Any]:
    """Options of training. The library checks them and gives their defaults."""

    def decorate(command: Any) -> Any:
        for name in reversed(names):
            command = _setting(name)(command)
        return command

    return decorate


def _setting(name: str) -> Callable[[Any], Any]:
    option, switch = OPTIONS[name], flag(name)
    text, details = option.help, dict[str, Any](metavar=option.metavar)
    if users := methods_with(name):
        text += "  [" + "; ".join(f"{method}: {value}" for method, value in users.items()) + "]"
    elif option.default is not None:
        text += f"  [default: {option.default}]"
    if option.choices:
        details["type"] = click.Choice(list(option.choices))
    elif option.limits:
        kind = type(option.limits[0])
        details = {"type": kind, "metavar": "N" if kind is int else "X"}
    elif not option.metavar:
        switch, details = f"{switch}/{flag('no_' + name)}", {"is_flag": True}
    return click.option(switch, name, help=text, default=None, **details)


class _Train(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets `--unlabelled *.txt` take all its files, up to an option or a treebank."""
        spread: list[str] = []
        for word in args:
            is_treebank = ".conll" in os.path.basename(word) or os.path.isdir(word)
            if spread[-2:-1] == ["--unlabelled"] and not (word.startswith("-") or is_treebank):
                spread.append("--unlabelled")
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command(cls=_Train)
@click.argument("treebanks", metavar="TRAIN...", nargs=-1, required=True)
@click.option("--dev", metavar="DEV", help="Held-out trees, to score and to calibrate on.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@threads_option
@device_option
@click.option("--init", metavar="MODEL", help="Start from this model.")
@click.option(
    "--unlabelled", metavar="FILE...", multiple=True, help="Plain text to learn from too."
)
@click.option(
    "--unlabelled-words", type=click.IntRange(min=1), default=UNLABELLED_WORDS, metavar="N",
    help=f"The most words of it to use.  [default: {UNLABELLED_WORDS}]",
)  # fmt: skip
@click.option("--teacher", metavar="MODEL", help="To annotate it.  [default: a new ensemble]")
@click.option("--resume", is_flag=True, help="Go on from the last finished epoch.")
@click.option("--skip-invalid", is_flag=True, help="Leave out sentences that are no trees.")
@settings(*OPTIONS)
def train(**arguments: Any) -> None:
    """Train a tokeniser, tagger, lemmatiser and parser on CoNLL-U files or UD treebank folders.

    An option that belongs to some methods lists them, each with its default.
    """
    from depsearch import learning

    learning.train(progress=True, **arguments)
