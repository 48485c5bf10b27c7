import click

from depsearch.cli.shared import (
    echo_groups,
    echo_json,
    encoder_option,
    json_option,
    threads_option,
)


@click.command()
@click.argument("model")
@click.argument("gold")
@threads_option
@encoder_option
@json_option
def analyze(model: str, gold: str, threads: int | None, encoder: str | None, as_json: bool) -> None:
    """Measure how a model's errors propagate, and where in the sentence they fall."""
    from depsearch.pipeline.parser import Parser
    from depsearch.studies import analysis

    report = analysis.analyze(Parser.load(model, encoder), gold, threads)
    if as_json:
        echo_json(report)
        return
    click.echo(f"UAS {report['uas']:.2f}  LAS {report['las']:.2f}")
    click.echo(
        f"{report['errors']:,} decision errors, of which {report['propagated']:,}"
        f" ({report['propagated_share']:.1f}%) come from earlier ones"
    )
    echo_groups("quarter", report["by_quarter"])
