from typing import TYPE_CHECKING, Unpack

import click

from depsearch.cli.shared import encoder_option, threads_option

if TYPE_CHECKING:
    from depsearch.pipeline.parser import ParseOptions


@click.command()
@click.argument("model")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("-o", "--output", default="-", metavar="OUTPUT", help="[default: standard output]")
@click.option(
    "--input-format",
    type=click.Choice(["conllu", "text"]),
    default="conllu",
    show_default=True,
    help="Text has one sentence a line, with spaces between its words.",
)
@click.option("--tag", is_flag=True, help="Write predicted UPOS into cells that hold `_`.")
@click.option("--confidence", is_flag=True, help="Write each arc's probability into MISC.")
@click.option(
    "--keep-annotated", is_flag=True, help="Keep the heads and labels that are filled in."
)
@click.option("--beam", type=int, metavar="K", help="Search width.  [default: as in training]")
@threads_option
@encoder_option
@click.option("--scheduler", metavar="ADDRESS", help="Parse on this Dask cluster.")
def parse(
    model: str,
    inputs: tuple[str, ...],
    output: str,
    input_format: str,
    threads: int | None,
    encoder: str | None,
    scheduler: str | None,
    **options: "Unpack[ParseOptions]",
) -> None:
    """Fill HEAD and DEPREL of CoNLL-U files, or of standard input."""
    from depsearch.runtime.files import check_inputs, check_output, is_stream

    if scheduler and threads:
        raise click.UsageError("--threads does not apply to --scheduler; the workers have theirs")
    paths = inputs or ("-",)
    # The parse of one CoNLL-U file holds all that the file did, and so may take its place.
    may_replace = input_format == "conllu" and len(paths) == 1 and not is_stream(output)
    check_output(output, [model, *(() if may_replace else paths)])
    check_inputs(paths)

    from depsearch.pipeline.corpora import parse_files
    from depsearch.pipeline.model import Model

    loaded = Model.load(model).with_encoder_at(encoder)
    parse_files(loaded, paths, input_format, output, options, threads, scheduler)
