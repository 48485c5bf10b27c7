import click

from depsearch.cli.shared import encoder_option, threads_option


@click.command()
@click.argument("model")
@click.argument("pools", metavar="POOL...", nargs=-1, required=True)
@click.option("--words", type=click.IntRange(min=1), required=True, metavar="N", help="To choose.")
@click.option("-o", "--output", default="-", metavar="OUTPUT", help="[default: standard output]")
@click.option("--input-format", type=click.Choice(["conllu", "raw", "lines", "text"]))
@threads_option
@encoder_option
def select(
    model: str,
    pools: tuple[str, ...],
    words: int,
    output: str,
    input_format: str | None,
    threads: int | None,
    encoder: str | None,
) -> None:
    """Choose the sentences most worth annotating, and write them parsed, with confidences."""
    from itertools import chain

    from depsearch.pipeline.corpora import Job
    from depsearch.pipeline.parser import Parser
    from depsearch.runtime.files import check_inputs, check_output, writing
    from depsearch.runtime.threads import thread_count
    from depsearch.studies import selection
    from depsearch.treebank.formats import format_of

    check_inputs(pools)
    check_output(output, [model, *pools])
    parser = Parser.load(model, encoder)
    job = Job(parser.model, input_format or format_of(pools), {"confidence": True})
    job.check()
    pool = chain.from_iterable(job.passages(pools, live=False))
    chosen = selection.select(parser, pool, words, job.parse_options, thread_count(threads))
    with writing(output) as stream:
        stream.write(selection.as_text(chosen).encode())
