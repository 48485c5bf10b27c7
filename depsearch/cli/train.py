from collections.abc import Callable
from typing import Any

import click

from depsearch.cli.shared import threads_option
from depsearch.options import CHOICES, DEFAULTS, METHOD_OPTIONS, flag, methods_with


def setting(name: str, text: str, **details: Any) -> Callable[[Any], Any]:
    """An option that `settings` checks and gives its default, so that the library does too."""
    if name in CHOICES:
        details["type"] = click.Choice(CHOICES[name])
    if users := methods_with(name):
        text += "  [" + "; ".join(f"{m}: {METHOD_OPTIONS[m][name]}" for m in users) + "]"
    elif name in DEFAULTS:
        text += f"  [default: {DEFAULTS[name]}]"
    switch = f"{flag(name)}/{flag('no_' + name)}" if details.get("is_flag") else flag(name)
    return click.option(switch, name, help=text, default=None, **details)


@click.command()
@click.argument("treebanks", metavar="TRAIN...", nargs=-1, required=True)
@click.option("--dev", metavar="DEV", help="Held-out trees; the epoch best on them is kept.")
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@setting("preset", "The network's size and its schedule.")
@setting("system", "The transition system.")
@setting("method", "How to train.")
@setting("epochs", "Passes over the data.  [default: by preset and size]", type=int, metavar="N")
@setting("seed", "For all randomness.", type=int, metavar="N")
@threads_option
@setting("encoder", "A frozen Hugging Face encoder to read with.", metavar="NAME_OR_FOLDER")
@setting("vectors", "Word vectors, as word2vec or fastText text.", metavar="FILE")
@click.option("--init", metavar="MODEL", help="Fine-tune this model.")
@click.option("--resume", is_flag=True, help="Go on from the last finished epoch.")
@click.option("--skip-invalid", is_flag=True, help="Leave out sentences that are no trees.")
@setting("roll_in", "The policy that reaches configurations.")
@setting("roll_out", "The policy that finishes the parse after each candidate.")
@setting("prune", "Roll out only actions with the gold label, or all.")
@setting("loss", "What turns costs into a gradient.")
@setting("beta", "The weight of each new policy in the mixture.", type=float, metavar="X")
@setting("sampler", "The derivations to reinforce.")
@setting("samples", "Derivations a sentence, for random and memory.", type=int, metavar="K")
@setting("beam", "The beam's width.", type=int, metavar="K")
@setting("update", "The step to update at.")
@setting("restart", "Where to go on from after an update.")
@setting("oracle", "One correct derivation, or all the cheapest.")
@setting("local_term", "Add the loss of each action.", is_flag=True)
def train(**arguments: Any) -> None:
    """Train a parser on CoNLL-U files or UD treebank folders.

    An option that belongs to some methods lists them, each with its default.
    """
    from depsearch import learning

    learning.train(progress=True, **arguments)
