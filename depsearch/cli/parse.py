import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from depsearch.cli.shared import device_option, encoder_option, threads_option

if TYPE_CHECKING:
    from depsearch.pipeline.parser import ParseOptions


@click.command()
@click.argument("model")
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("-o", "--output", default="-", metavar="OUTPUT", help="[default: standard output]")
@click.option(
    "--input-format",
    type=click.Choice(["conllu", "raw", "lines", "text"]),
    help="raw is running text; lines has one sentence a line; text also has spaces between all"
    " its words.  [default: raw for a .txt file that is not CoNLL-U, or else conllu]",
)
@click.option("--offsets", is_flag=True, help="Write each token's place in raw text into MISC.")
@click.option("--tag", is_flag=True, help="Also predict lemmas, tags and features that are `_`.")
@click.option("--confidence", is_flag=True, help="Write each arc's probability into MISC.")
@click.option(
    "--keep-annotated", is_flag=True, help="Keep the heads and labels that are filled in."
)
@click.option("--beam", type=int, metavar="K", help="Search width.  [default: as in training]")
@click.option("--k-best", type=int, metavar="K", help="Write each sentence's K likeliest trees.")
@threads_option
@encoder_option
@device_option
@click.option("--scheduler", metavar="ADDRESS", help="Parse on this Dask cluster.")
def parse(
    model: str,
    inputs: tuple[str, ...],
    output: str,
    input_format: str | None,
    offsets: bool,
    threads: int | None,
    encoder: str | None,
    device: str | None,
    scheduler: str | None,
    **options: "Unpack[ParseOptions]",
) -> None:
    """Parse raw text or CoNLL-U: files, standard input, or a folder into a folder."""
    from depsearch.runtime.files import check_inputs, check_output, check_output_folder, is_stream
    from depsearch.treebank.formats import format_of

    if scheduler and (threads or device):
        given = "--threads" if threads else "--device"
        raise click.UsageError(f"{given} does not apply to --scheduler; the workers have theirs")
    paths = inputs or ("-",)
    if folder := next((path for path in paths if path != "-" and os.path.isdir(path)), None):
        if len(paths) > 1 or is_stream(output):
            raise click.UsageError(
                f"{folder} is a folder: make it the only input, and name a folder with -o"
            )
        check_output_folder(output, folder)
    else:
        check_inputs(paths)
        input_format = input_format or format_of(paths)
        # The parse of one CoNLL-U file holds all that the file did, and so may take its place.
        may_replace = input_format == "conllu" and len(paths) == 1 and not is_stream(output)
        check_output(output, [model, *(() if may_replace else paths)])

    from depsearch.pipeline.corpora import Job, parse_files
    from depsearch.pipeline.folders import parse_folder
    from depsearch.pipeline.model import Model

    loaded = Model.load(model).with_encoder_at(encoder)
    job = Job(loaded, input_format, options, offsets, threads, scheduler, device)
    if folder:
        parse_folder(job, Path(folder), Path(output))
    else:
        parse_files(job, paths, output)
