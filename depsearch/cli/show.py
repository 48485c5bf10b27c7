import click


@click.command()
@click.argument("file")
@click.option("--gold", metavar="GOLD", help="Mark where FILE differs from these trees.")
@click.option("-o", "--output", metavar="OUT", help="Write a .html page or a .svg figure instead.")
def show(file: str, gold: str | None, output: str | None) -> None:
    """Draw the trees of a CoNLL-U file."""
    from depsearch.display.drawing import drawings
    from depsearch.runtime.files import check_output

    check_output(output or "-", [file, gold])
    if output:
        from depsearch.display.export import write_trees

        write_trees(drawings(file, gold), file, output)
    else:
        from depsearch.display.terminal import draw

        for drawing in drawings(file, gold):
            click.echo(draw(drawing))
