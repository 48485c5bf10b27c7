from dataclasses import asdict
from typing import Any

import click

from depsearch.cli.shared import echo_json, echo_table, json_option


@click.command()
@click.argument("model")
@json_option
def info(model: str, as_json: bool) -> None:
    """Show a model's settings, labels, training data, dev scores and version."""
    from depsearch.pipeline.model import Model

    loaded = Model.load(model)
    parsing = loaded.parsing
    report = {
        "format": loaded.format,
        **loaded.record,
        "settings": loaded.options,
        "sizes": asdict(loaded.network.blueprint.sizes) | parsing.widths,
        "weights": sum(weight.size for weight in loaded.network.weights.values()),
        "pretrained": loaded.source,
        "labels": parsing.labels,
        "root_labels": parsing.root_labels,
    }
    if loaded.segmenter:
        report["components"] = [*loaded.segmenter.network.tasks, *loaded.network.tasks]
    if as_json:
        echo_json(report)
    else:
        echo_table((k.replace("_", " "), _in_words(value)) for k, value in report.items() if value)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(
            f"{key.replace('_', '-')} {_in_words(each)}" for key, each in value.items()
        )
    if isinstance(value, list):
        return " ".join(value)
    return f"{value:.2f}" if isinstance(value, float) else str(value)
