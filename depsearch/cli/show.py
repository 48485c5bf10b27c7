import os

import click


@click.command()
@click.argument("file")
@click.option("--gold", metavar="GOLD", help="Mark where FILE differs from these trees.")
@click.option("-o", "--output", metavar="OUT", help="Write a .html, .svg or .tex file instead.")
@click.option(
    "--sentence", "names", multiple=True, metavar="ID", help="Only this sent_id or number."
)
@click.option("--errors", is_flag=True, help="Only sentences that differ from GOLD.")
@click.option(
    "--below",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Only those with a confidence under P.",
)
def show(
    file: str, gold: str | None, output: str | None, names: tuple[str, ...], errors: bool,
    below: float | None,
) -> None:  # fmt: skip
    """Draw the trees of a CoNLL-U file, with any confidences and semantic roles."""
    from depsearch.display.drawing import drawings, picked
    from depsearch.runtime.files import check_output

    if errors and not gold:
        raise click.UsageError("--errors needs --gold")
    check_output(output or "-", [file, gold])
    chosen = picked(drawings(file, gold), names, errors, below)
    if output:
        from depsearch.display.export import writer_for

        writer_for(output)(chosen, os.path.basename(file))
    else:
        from depsearch.display.terminal import draw

        for drawing in chosen:
            click.echo(draw(drawing))
