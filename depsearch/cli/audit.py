from typing import Any

import click

from depsearch.cli.shared import echo_json, echo_table, json_option, threads_option
from depsearch.cli.train import settings
from depsearch.options import PRESETS, resolve


@click.command()
@click.argument("treebanks", metavar="TREEBANK...", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="OUT", help="Draw the suspects: a .html, .svg or .tex file."
)
@click.option("--folds", type=click.IntRange(2, 100), default=5, show_default=True, metavar="N")
@click.option("--top", type=click.IntRange(min=1), default=200, show_default=True, help="Suspects.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="fast", show_default=True)
@settings("epochs", "seed")
@threads_option
@json_option
def audit(
    treebanks: tuple[str, ...],
    output: str | None,
    folds: int,
    top: int,
    threads: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Cross-validate a treebank, and list the annotated arcs most likely to be wrong."""
    from depsearch.display.drawing import of_suspects
    from depsearch.display.export import writer_for
    from depsearch.runtime.files import check_output
    from depsearch.studies import audit as study
    from depsearch.treebank.folder import training_files

    paths = [path for files in training_files(treebanks, None) for path in files]
    check_output(output or "-", paths)
    write = writer_for(output) if output else None
    options = resolve({**given, "parser_only": True})
    report, treebank, words = study.audit(paths, options, folds, top, threads)
    if write:
        write(of_suspects(treebank, words, report["suspects"]), ", ".join(treebank.names))
    if as_json:
        echo_json(report)
        return
    for name in ("uas", "las"):
        low, high = report[f"{name}_interval"]
        click.echo(f"{name.upper()} {report[name]:.2f}  (95%: {low:.2f} to {high:.2f})")
    click.echo()
    rows = [
        [
            s["sent_id"],
            s["id"],
            s["form"],
            *("{head} {deprel}".format(**s[k]) for k in ("annotated", "proposed")),
        ]
        for s in report["suspects"]
    ]
    echo_table(rows, ("sent_id", "id", "word", "annotated", "proposed"))
