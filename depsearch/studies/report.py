"""A grid's results as a table, as JSON, and as a page with learning curves."""

import json
import logging
import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from tabulate import tabulate

from depsearch.display.pages import write_page
from depsearch.runtime.files import PathLike, writing
from depsearch.studies.grid import Cell

HEADERS = (
    "method",
    "system",
    "seeds",
    "UAS",
    "LAS",
    "LAS less the first",
    "seconds",
    "propagated %",
    "KL",
    "covered %",
)

log = logging.getLogger(__name__)


def write(
    cells: list[Cell], treebanks: Sequence[PathLike], folder: PathLike
) -> list[dict[str, Any]]:
    firsts = {cell.system: cell for cell in reversed(cells)}
    summaries: list[dict[str, Any]] = [
        summarise(c) | {"difference": difference(c, firsts[c.system])} for c in cells
    ]
    for name, text in {"table.md": table(summaries), "results.json": json.dumps(summaries)}.items():
        with writing(Path(folder, name)) as stream:
            stream.write(f"{text}\n".encode())
    curves = [summary["curve"] for summary in summaries]
    # The first epochs lie far below, and would flatten the part where methods differ.
    low = math.floor(min(min(curve[len(curve) // 6 :]) for curve in curves))
    high = math.floor(max(map(max, curves))) + 1
    write_page(
        "report.html",
        page := Path(folder, "report.html"),
        title=", ".join(Path(path).name for path in treebanks),
        headers=HEADERS,
        rows=list(map(_row, summaries)),
        summaries=summaries,
        scores=range(low, high + 1, math.ceil((high - low) / 8)),
        epochs=range(1, (last := max(2, *map(len, curves))) + 1, math.ceil(last / 10)),
        x=lambda epoch: round(50 + 730 * (epoch - 1) / (last - 1), 1),
        y=lambda score: round(350 - 340 * (score - low) / (high - low), 1),
    )
    log.info(f"Wrote {page}.")
    return summaries


def summarise(cell: Cell) -> dict[str, Any]:
    """Means over the seeds, with the sample standard deviation of UAS and LAS."""
    results = cell.results
    summary: dict[str, Any] = {"method": cell.method, "system": cell.system, "seeds": len(results)}
    for key in ("uas", "las", "seconds", "propagated_share", "kl", "coverage"):
        summary[key] = fmean(result[key] for result in results)
    for key in ("uas", "las"):
        summary[f"{key}_sd"] = stdev(r[key] for r in results) if len(results) > 1 else None
    summary["las_by_quarter"] = {
        quarter: fmean(result["by_quarter"][quarter]["las"] for result in results)
        for quarter in results[0]["by_quarter"]
    }
    epochs = zip(*(result["history"] for result in results), strict=True)
    summary["curve"] = [fmean(epoch["las"] for epoch in seeds) for seeds in epochs]
    return summary


def difference(cell: Cell, first: Cell) -> dict[str, float | None] | None:
    """In LAS, with a 95% interval over the seeds. A seed gives both the same starting weights."""
    from scipy.special import stdtrit

    if cell is first:
        return None
    leads = [a["las"] - b["las"] for a, b in zip(cell.results, first.results, strict=True)]
    if (count := len(leads)) == 1:
        return {"las": leads[0], "low": None, "high": None}
    mean, reach = fmean(leads), float(stdtrit(count - 1, 0.975)) * stdev(leads) / math.sqrt(count)
    return {"las": mean, "low": mean - reach, "high": mean + reach}


def table(summaries: list[dict[str, Any]]) -> str:
    return tabulate(map(_row, summaries), HEADERS, "github", disable_numparse=True)


def _row(s: dict[str, Any]) -> list[str]:
    uas, las = (
        f"{s[key]:.2f}" + ("" if s[f"{key}_sd"] is None else f" ± {s[f'{key}_sd']:.2f}")
        for key in ("uas", "las")
    )
    lead = f"{d['las']:+.2f}" if (d := s["difference"]) else ""
    lead += f" ({d['low']:+.2f} to {d['high']:+.2f})" if d and d["low"] is not None else ""
    return [
        s["method"], s["system"], str(s["seeds"]), uas, las, lead, f"{s['seconds']:.1f}",
        f"{s['propagated_share']:.1f}", f"{s['kl']:.3f}", f"{s['coverage']:.0f}",
    ]  # fmt: skip
