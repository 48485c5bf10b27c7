"""The benchmark's results as Markdown tables and a plot."""

from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

NAMES = {"udpipe": "UDPipe 1", "udpipe-greedy": "UDPipe 1, greedy", "spacy": "spaCy"}
MEASURES = {
    "words_f1": "Words", "sentences_f1": "Sentences", "upos": "UPOS", "ufeats": "UFeats",
    "lemmas": "Lemmas", "las": "LAS", "mlas": "MLAS", "blex": "BLEX",
}  # fmt: skip


def tables(results: dict[str, Any]) -> str:
    ours = {name: kinds for name, kinds in results["scores"].items() if name not in NAMES}
    parts = []
    for kind in ("raw", "untagged", "tagged"):
        columns = {
            name: {treebank: scores["las"] for treebank, scores in kinds[kind].items()}
            for name, kinds in ours.items()
            if kind in kinds
        }
        parts.append(_by_treebank(f"LAS, {kind}", columns))
    for name, kinds in results["scores"].items():
        columns = {
            title: {treebank: scores[key] for treebank, scores in kinds["raw"].items()}
            for key, title in MEASURES.items()
        }
        parts.append(_by_treebank(f"Raw text, {NAMES.get(name, name)}", columns))
    rows = [(NAMES.get(n, n), cost["seconds"]) for n, cost in results.get("training", {}).items()]
    parts.append(tabulate(rows, ("Training", "seconds"), "github", floatfmt=".0f"))
    for kind, parsers in results.get("parsing", {}).items():
        rows = [
            (NAMES.get(name, name), cores, _speed(cost), cost["megabytes"], cost["one sentence"])
            for name, by_cores in parsers.items()
            for cores, cost in by_cores.items()
        ]
        headers = f"Parsing, {kind}", "cores", "words/s", "peak MB", "one sentence, s"
        parts.append(tabulate(rows, headers, "github", floatfmt=("", "", ",.0f", ".0f", ".2f")))
    for job, title in {"eval": "Scoring", "encoder": "Encoder"}.items():
        if rows := [(n, _speed(c), c["megabytes"]) for n, c in results.get(job, {}).items()]:
            parts.append(tabulate(rows, (title, "words/s", "peak MB"), "github", floatfmt=",.0f"))
    return "\n\n".join(parts)


def _speed(cost: dict[str, float]) -> float:
    return cost["words"] / cost["seconds"]


def _by_treebank(title: str, columns: dict[str, dict[str, float]]) -> str:
    treebanks = sorted({treebank for column in columns.values() for treebank in column})
    rows = [[t.removeprefix("UD_"), *(c.get(t) for c in columns.values())] for t in treebanks]
    means = [fmean(c.values()) if len(c) == len(treebanks) else None for c in columns.values()]
    return tabulate([*rows, ["**Mean**", *means]], (title, *columns), "github", floatfmt=".1f")


def plot(results: dict[str, Any], path: Path) -> None:
    """Accuracy against speed, both measured on the treebank that was timed."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "depsearch"})
    treebank = results["timed on"]
    axes = Figure(figsize=(7.5, 4.2), layout="constrained").add_subplot(xscale="log")
    for name, by_cores in results["parsing"]["raw"].items():
        colour = "#7b8794" if name in NAMES else "#0072b2"
        point = _speed(by_cores["1"]), results["scores"][name]["raw"][treebank]["las"]
        axes.plot(*point, "o", color=colour, markersize=7)
        place = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center", "color": colour}
        axes.annotate(NAMES.get(name, name), point, **place)
    axes.set(xlabel="words a second on one core, file to file", ylabel="LAS from raw text")
    axes.set_title(f"depsearch (blue) and UDPipe 1 on {treebank.removeprefix('UD_')}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, metadata={"Date": None})
