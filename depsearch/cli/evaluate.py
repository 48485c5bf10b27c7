from dataclasses import asdict
from typing import Any

import click

from depsearch.cli.shared import echo_groups, echo_json, echo_table, json_option

_LABELS = {
    "uas": "UAS", "las": "LAS", "clas": "CLAS", "mlas": "MLAS", "blex": "BLEX", "upos": "UPOS",
    "xpos": "XPOS", "ufeats": "UFeats", "alltags": "AllTags", "lemmas": "Lemmas",
    "tokens_f1": "Tokens", "sentences_f1": "Sentences", "words_f1": "Words",
}  # fmt: skip


@click.command("eval")
@click.argument("gold")
@click.argument("system")
@click.argument("other", required=False)
@click.option("--no-punct", is_flag=True, help="Leave out punctuation.")
@click.option("--subtypes", is_flag=True, help="Compare label subtypes too, as in nmod:poss.")
@click.option("--breakdown", is_flag=True, help="Score by relation, length and projectivity.")
@json_option
def evaluate(
    gold: str,
    system: str,
    other: str | None,
    no_punct: bool,
    subtypes: bool,
    breakdown: bool,
    as_json: bool,
) -> None:
    """Score SYSTEM against GOLD by the CoNLL 2018 measures. `evaluate` is the same command.

    The files must hold the same text, but may split it into other tokens and sentences.

    With OTHER, score both and give OTHER's lead, with a paired bootstrap interval.
    """
    from depsearch.evaluation.alignment import align
    from depsearch.evaluation.breakdown import break_down
    from depsearch.evaluation.scores import scores_of
    from depsearch.evaluation.significance import paired_bootstrap

    paths = [system, other] if other else [system]
    if [gold, *paths].count("-") > 1:
        raise click.UsageError("only one file can be standard input")
    alignments = align(gold, paths, not no_punct, subtypes)
    reports = [
        asdict(scores_of(words)) | (break_down(words) if breakdown else {}) for words in alignments
    ]
    difference = paired_bootstrap(*alignments) if other else {}
    if as_json:
        echo_json(
            {"a": reports[0], "b": reports[1], "difference": difference} if other else reports[0]
        )
        return
    for path, report in zip(paths, reports, strict=True):
        if other:
            click.echo(path)
        for metric, label in _LABELS.items():
            if report[metric] is not None:
                width = 4 if len(label) <= 4 else 9
                click.echo(f"{label:{width}} {report[metric]:6.2f}")
        if breakdown:
            _echo_breakdown(report)
        if other:
            click.echo()
    if other:
        rows = [(_LABELS[metric], *lead.values()) for metric, lead in difference.items()]
        click.echo(f"{other} less {system}, with a 95% interval")
        echo_table(rows, ("", "difference", "from", "to"))


def _echo_breakdown(report: dict[str, Any]) -> None:
    click.echo()
    rows = [(name, *scores.values()) for name, scores in report["by_relation"].items()]
    echo_table(rows, ("relation", "gold", "system", "precision", "recall", "F1"))
    for kind in ("arc_length", "sentence_length", "projectivity"):
        echo_groups(kind.replace("_", " "), report[f"by_{kind}"])
    click.echo()
    echo_table((tuple(c.values()) for c in report["confusions"]), ("gold", "taken for", "times"))
