from collections.abc import Iterator
from typing import Any

import click

from depsearch.cli.shared import echo_json, echo_table, encoder_option, json_option

SHOWN = 4  # words of the stack and of the buffer


@click.command()
@click.argument("model")
@click.argument("gold")
@click.option("--sentence", metavar="ID", help="Its sent_id, or its number.  [default: the first]")
@encoder_option
@json_option
def trace(model: str, gold: str, sentence: str | None, encoder: str | None, as_json: bool) -> None:
    """Show a sentence's derivation, with each move's probability and costs."""
    from depsearch.pipeline.parser import Parser
    from depsearch.studies import trace as study

    report = study.trace(Parser.load(model, encoder), study.chosen(gold, sentence))
    if as_json:
        echo_json(report)
    else:
        headers = "step", "stack", "buffer", "move", "probability", "oracle", "roll-out", "error"
        echo_table(_rows(report), headers)


def _rows(report: dict[str, Any]) -> Iterator[list[str]]:
    """The move that was taken, and under it the others that were rolled out."""
    words = ["ROOT", *report["words"]]
    for number, step in enumerate(report["steps"], 1):
        stack, buffer = ([words[i] for i in step[part]] for part in ("stack", "buffer"))
        stack = ["…"] * (len(stack) > SHOWN) + stack[-SHOWN:]
        buffer = buffer[:SHOWN] + ["…"] * (len(buffer) > SHOWN)
        place = [str(number), " ".join(stack), " ".join(buffer)]
        for move in sorted(step["moves"], key=lambda move: -move["probability"]):
            if move["roll_out_cost"] is not None:
                arc = " → ".join(words[i] for i in move["arc"] or ())
                figures = (
                    f"{move['probability']:.3f}",
                    f"{move['oracle_cost']:g}",
                    f"{move['roll_out_cost']:g}",
                )
                error = step["error"] if move["taken"] else None
                yield [*place, f"{move['move']} {arc}", *figures, error or ""]
                place = ["", "", ""]
