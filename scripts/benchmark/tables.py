"""The benchmark's results as Markdown tables and a plot."""

from pathlib import Path
from statistics import fmean
from typing import Any

from tabulate import tabulate

MILLION = 1_000_000
NAMES = {"udpipe": "UDPipe 1", "udpipe-greedy": "UDPipe 1, greedy", "spacy": "spaCy"}

# LAS as the peers' makers publish it: UDPipe 1 tagged and untagged on UD 2.5, UDPipe 2 on UD 2.6.
PUBLISHED = {
    "UD_English-EWT": (86.2, 81.1, 90.05),
    "UD_French-Sequoia": (88.1, 84.1, 94.43),
    "UD_Gothic-PROIEL": (76.0, 70.0, 77.93),
    "UD_Hungarian-Szeged": (77.6, 67.6, 84.73),
    "UD_Latin-Perseus": (61.8, 47.2, 69.07),
    "UD_Turkish-IMST": (61.4, 57.1, 69.93),
    "UD_Vietnamese-VTB": (66.3, 54.5, 65.26),
    "UD_Wolof-WTB": (83.7, 72.5, 80.75),
}
PUBLISHED_COLUMNS = {
    "tagged": {"UDPipe 1, published": 0},
    "untagged": {"UDPipe 1, published": 1, "UDPipe 2, published": 2},
}


def tables(results: dict[str, Any]) -> str:
    parts = []
    for kind, published in PUBLISHED_COLUMNS.items():
        columns = {name: las[kind] for name, las in results["las"].items() if kind in las}
        for name, i in published.items():
            columns[name] = {treebank: scores[i] for treebank, scores in PUBLISHED.items()}
        parts.append(_by_treebank(f"LAS, {kind}", columns, ".1f"))
    seconds = {
        name: {treebank: cost["seconds"] for treebank, cost in costs.items()}
        for name, costs in results["training"].items()
    }
    parts.append(_by_treebank("Training, seconds", seconds, ".0f"))
    if "parsing" in results:
        rows = [
            (NAMES.get(name, name), cores, MILLION / cost["seconds"], cost["megabytes"])
            + ((results["one sentence"][name],) if cores == "1" else ())
            for name, by_cores in results["parsing"].items()
            for cores, cost in by_cores.items()
        ]
        headers = "Parsing", "cores", "words/s", "peak MB", "one sentence, s"
        parts.append(tabulate(rows, headers, "github", floatfmt=("", "", ",.0f", ".0f", ".2f")))
    for job, title in {"eval": "Scoring", "encoder": "Encoder"}.items():
        rows = [
            (name, cost.get("words", MILLION) / cost["seconds"], cost["megabytes"])
            for name, cost in results.get(job, {}).items()
        ]
        if rows:
            parts.append(tabulate(rows, (title, "words/s", "peak MB"), "github", floatfmt=",.0f"))
    return "\n\n".join(parts)


def _by_treebank(title: str, columns: dict[str, dict[str, float]], style: str) -> str:
    treebanks = sorted({treebank for column in columns.values() for treebank in column})
    rows = [[t.removeprefix("UD_"), *(c.get(t) for c in columns.values())] for t in treebanks]
    means = [fmean(c.values()) if len(c) == len(treebanks) else None for c in columns.values()]
    headers = title, *(NAMES.get(name, name) for name in columns)
    return tabulate([*rows, ["**Mean**", *means]], headers, "github", floatfmt=style)


def plot(results: dict[str, Any], path: Path) -> None:
    """Accuracy against speed, both measured on the treebank that was timed."""
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "depsearch"})
    treebank = results["timed on"]
    speeds = {name: MILLION / by["1"]["seconds"] for name, by in results["parsing"].items()}
    if cost := results.get("encoder", {}).get("depsearch"):
        speeds["encoder"] = cost["words"] / cost["seconds"]
    axes = Figure(figsize=(7.5, 4.2), layout="constrained").add_subplot(xscale="log")
    for name, speed in speeds.items():
        colour = "#7b8794" if name in NAMES else "#0072b2"
        scores = {kind: las[treebank] for kind, las in results["las"][name].items()}
        axes.plot([speed] * len(scores), list(scores.values()), color=colour, linewidth=0.7)
        for kind, las in scores.items():
            face = colour if kind == "tagged" else "white"
            axes.plot(speed, las, "o", color=colour, markerfacecolor=face, markersize=7)
        place = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center", "color": colour}
        axes.annotate(NAMES.get(name, name), (speed, max(scores.values())), **place)
    axes.plot([], [], "ko", label="with gold tags")
    axes.plot([], [], "ko", markerfacecolor="white", label="from words alone")
    axes.legend(frameon=False, loc="lower right")
    axes.set(xlabel="words a second on one core, file to file", ylabel="LAS")
    axes.set_title(f"depsearch (blue) and its peers on {treebank.removeprefix('UD_')}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, metadata={"Date": None})
