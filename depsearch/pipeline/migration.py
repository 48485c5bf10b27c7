"""From each released format of the model file to the next."""

from collections.abc import Callable
from typing import Any, TypeAlias

from depsearch.runtime.archive import Arrays, group

Contents: TypeAlias = tuple[dict[str, Any], Arrays]


def migrate(contents: Contents, version: int) -> Contents:
    for step in _STEPS[version - 1 :]:
        contents = step(*contents)
    return contents


def _into_components(saved: dict[str, Any], arrays: Arrays) -> Contents:
    """Format 1 has one blueprint and one set of weights, for a parser that also tags UPOS."""
    old, options = saved["blueprint"], saved["options"]
    sizes, tags = dict(old["sizes"]), [old["features"][number] for number in old["tags"]]
    parser = {
        "system": options["system"],
        "beam": options.get("beam", 1),
        "widths": {name: sizes.pop(name) for name in ("heads", "moves", "labels")},
        "calibration": dict.fromkeys(["tagged", "untagged"], saved["calibration"]),
        **{key: old[key] for key in ("labels", "root_labels", "word_labels")},
    }
    encoder = {key: old[key] for key in ("features", "vector_mean", "vector_spread")}
    components = {"encoder": encoder | {"sizes": sizes, "quantised": False}, "parser": parser}
    if tags:
        fills = ["UPOS"] * any(tag[0] == "U" for tag in tags)
        components["tagger"] = {"outputs": tags, "bundles": [], "fills": fills, "lexical": 0}

    moved = {name: array for name, array in arrays.items() if name.startswith("source/")}
    owners = {"heads": "parser", "moves": "parser", "labels": "parser", "tags": "tagger"}
    for name, weight in group(arrays, "weights").items():
        member, _, layer = name.partition("/")
        path = f"{owners.get(layer.partition('.')[0], 'encoder')}/{member}"
        if layer == "moves.weights":
            moved[f"{path}/moves.cues"], moved[f"{path}/moves.outputs"] = weight[:16], weight[16:]
        else:
            moved[f"{path}/{layer}"] = weight
    kept = {key: saved[key] for key in ("options", "record", "source")}
    return kept | {"components": components}, moved


_STEPS: list[Callable[[dict[str, Any], Arrays], Contents]] = [_into_components]
