"""The measurements behind the docs that need no peer. They use the models that `run.py ours` made.

python scripts/benchmark/studies.py [--work WORK] TREEBANKS STUDY...
"""

import os
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, stdev
from typing import Any
from unittest.mock import patch

import click
from measure import DEPSEARCH, timed
from run import MILLION, Bench, bench_options
from tabulate import tabulate

import depsearch
from depsearch.treebank import (
    DEPREL,
    FEATS,
    FORM,
    HEAD,
    LEMMA,
    MISC,
    UPOS,
    XPOS,
    Sentence,
    find_split,
    read,
)

TAGS = LEMMA, UPOS, XPOS, FEATS
main = bench_options(__doc__)


def show(rows: Iterable[Any], *headers: str, style: Any = ".1f") -> None:
    print(tabulate(rows, headers, "github", floatfmt=style), end="\n\n", flush=True)


def load(folder: Path, split: str, blank: Iterable[int] = ()) -> list[Sentence]:
    sentences = list(read(find_split(folder, split)[0]))
    for row in (row for sentence in sentences for row in sentence.words):
        for column in blank:
            row[column] = "_"
    return sentences


def save(path: Path, sentences: Iterable[Sentence]) -> Path:
    with path.open("w", encoding="utf-8") as output:
        output.writelines(map(str, sentences))
    return path


def one_sentence(source: list[Sentence], length: int) -> Sentence:
    """Real sentences run together, each hung from the root of the one before."""
    joined, root = Sentence("joined", 1), 0
    for sentence in cycle(source):
        offset = len(joined.words)
        if offset + len(sentence.words) > length:
            break
        for number, row in enumerate(sentence.words, offset + 1):
            head = int(row[HEAD]) + offset if row[HEAD] != "0" else root
            root = number if row[HEAD] == "0" else root
            joined.words.append([str(number), *row[1:HEAD], str(head), *row[HEAD + 1 :]])
    return joined


def seconds_of(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


@main.command()
@click.pass_obj
def confidence(bench: Bench) -> None:
    """Expected calibration error over ten even bins, and errors in the least confident tenth."""
    import numpy as np

    from depsearch.evaluation.alignment import align

    rows = []
    for folder in bench.folders:
        parser, row = depsearch.Parser.load(bench.model(folder, "default")), [folder.name[3:]]
        for split, blank in (("dev", ()), ("dev", TAGS), ("test", ()), ("test", TAGS)):
            if not find_split(folder, split):
                row += [None, None]
                continue
            parser.annotate(parsed := load(folder, split, blank), {"confidence": True})
            words = align(load(folder, split), [parsed])[0]
            p = np.array([float(w[MISC].rpartition("=")[2]) for s in parsed for w in s.words])
            gaps = np.bincount((p * 10).clip(max=9).astype(int), p - words.labelled)
            wrong = ~words.labelled[np.argsort(p, kind="stable")]
            row += [100 * abs(gaps).sum() / len(p), 100 * wrong[: len(p) // 10].sum() / wrong.sum()]
        rows.append(row)
    kinds = "dev", "dev untagged", "test", "test untagged"
    show(rows, "%", *(f"{kind}: {what}" for kind in kinds for what in ("error", "caught")))


@main.command("rough-input")
@click.pass_obj
def rough_input(bench: Bench) -> None:
    """Mean dev LAS with some columns missing, in lower case, and without final punctuation."""

    def lower(sentence: Sentence) -> None:
        for row in sentence.words:
            row[FORM] = row[FORM].lower()

    def drop_stop(sentence: Sentence) -> None:
        *rest, last = sentence.words
        if rest and last[DEPREL] == "punct" and last[0] not in sentence.column(HEAD):
            sentence.words.pop()

    inputs = {
        "all columns": ((), None),
        "UPOS only": ((LEMMA, XPOS, FEATS), None),
        "words only": (TAGS, None),
        "words only, lower case": (TAGS, lower),
        "words only, no final punctuation": (TAGS, drop_stop),
    }
    results: dict[str, list[tuple[float, ...]]] = {name: [] for name in inputs}
    for folder in filter(lambda folder: find_split(folder, "dev"), bench.folders):
        parser = depsearch.Parser.load(bench.model(folder, "default"))
        for name, (blank, change) in inputs.items():
            gold, parsed = load(folder, "dev"), load(folder, "dev", blank)
            for sentence in gold + parsed if change else ():
                change(sentence)
            parser.annotate(parsed, {"tag": True})
            pairs = [(g.words, p.words) for g, p in zip(gold, parsed, strict=True)]
            stray = [g[-1][DEPREL] != "punct" == p[-1][DEPREL] for g, p in pairs]
            tags = [a[UPOS] == b[UPOS] for pair in pairs for a, b in zip(*pair, strict=True)]
            las = depsearch.evaluate(gold, parsed, punctuation=False).las
            results[name].append((las, *(100 * sum(each) / len(each) for each in (stray, tags))))
    rows = [(n, *(sum(c) / len(c) for c in zip(*r, strict=True))) for n, r in results.items()]
    show(rows, "input", "LAS without punctuation", "last word wrongly `punct`, %", "UPOS, %")


@main.command()
@click.pass_obj
def partial(bench: Bench) -> None:
    """Dev LAS of the fast preset when only some of the training arcs are known."""
    folder, rows = bench.timed_on, []
    for method in ("static", "lols"):
        rows.append(row := [method])
        for share in (0.3, 0.5, 1):
            sentences, rng = load(folder, "train"), random.Random(1)
            for word in (word for sentence in sentences for word in sentence.words):
                if rng.random() >= share:
                    word[HEAD] = word[DEPREL] = "_"
            path = save(bench.work / "partial.conllu", sentences)
            parser = depsearch.train(path, folder, preset="fast", method=method)
            row.append(parser.model.record["dev"]["las"])
    show(rows, "arcs known", "30%", "50%", "100%")


@main.command("warm-start")
@click.pass_obj
def warm_start(bench: Bench) -> None:
    """Dev LAS of the default method, fast preset, if its warm start goes without the oracle."""
    from depsearch.learning.methods import Lols, Method

    with patch.object(Lols, "warm_plan", Method.warm_plan):
        runs = [
            depsearch.train(bench.timed_on, preset="fast", seed=s, threads=1) for s in (1, 2, 3)
        ]
    scores = [parser.model.record["dev"]["las"] for parser in runs]
    show([[fmean(scores), stdev(scores)]], "LAS", "standard deviation", style=".2f")


@main.command("epoch-times")
@click.pass_obj
def epoch_times(bench: Bench) -> None:
    """An epoch of each method past its warm start, on one core, from the trained default model."""
    from depsearch.learning.run import Run
    from depsearch.options import CHOICES

    variants = [{"method": method} for method in sorted(CHOICES["method"], reverse=True)]
    variants += [{"roll_out": "mixed"}, {"roll_out": "reference"}, {"prune": "none"}]
    rows, files = [], find_split(bench.timed_on, "train")
    for options in variants:
        run = Run(
            files, [], {"epochs": 3, **options}, bench.model(bench.timed_on, "default"), threads=1
        )
        run.finish()
        epoch = run.progress.history[-1]
        name = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        rows.append([f"`{name}`", epoch.seconds, epoch.candidates])
    static = rows[0][1]
    rows = [[name, seconds, seconds / static, candidates] for name, seconds, candidates in rows]
    show(rows, "", "seconds", "times static", "candidates", style=("", ".2f", ".2f", ".1f"))


@main.command()
@click.pass_obj
def scale(bench: Bench) -> None:
    """Training on ten times the largest treebank, and both jobs on very long sentences."""
    largest = max(bench.folders, key=lambda f: find_split(f, "train")[0].stat().st_size)
    rows, source = [], load(largest, "train")
    corpora = {
        "as it is": source,
        "ten times over": source * 10,
        "joined into 20 sentences of 1,000 words": [
            one_sentence(source[i * 100 :], 1_000) for i in range(20)
        ],
    }
    for name, sentences in corpora.items():
        path, words = (
            save(bench.work / "scale.conllu", sentences),
            sum(len(s.words) for s in sentences),
        )
        model = bench.model(largest, "default")
        cost = timed(
            *DEPSEARCH, "train", path, "--init", model, "-o", bench.work / "scale", "--epochs=1"
        )
        rows.append([f"{largest.name[3:]}, {name}", words, *cost])
    show(rows, "`train`, one epoch with roll-outs", "words", "seconds", "peak MB")
    rows = []
    for length in (20, 200, 2_000, 20_000):
        sentences = [one_sentence(source[i * 100 :], length) for i in range(10)]
        count = 100_000 * 10 // sum(len(sentence.words) for sentence in sentences)
        path = save(bench.work / "scale.conllu", islice(cycle(sentences), count))
        rows.append([length, *timed(*DEPSEARCH, "parse", model, path, cores=1)])
    show(rows, "`parse` 100,000 words in sentences of up to", "seconds", "peak MB")


@main.command()
@click.option("--words", default=MILLION // 5)
@click.pass_obj
def interfaces(bench: Bench, words: int) -> None:
    """Every command and call, on one sentence and on a large input, with all cores."""
    import conllu

    folder, output = bench.timed_on, bench.work / "output"
    model, columns = bench.model(folder, "default"), []
    parser = depsearch.Parser.load(model)
    for size in (1, words):
        gold, raw = bench.corpus(folder, size, blank=()), bench.corpus(folder, size)
        forms = [sentence.column(FORM) for sentence in read(raw)]
        text, parsed = bench.work / "text", bench.work / "parsed.conllu"
        text.write_text("".join(" ".join(each) + "\n" for each in forms), "utf-8")
        commands = {
            "parse": ["parse", model, raw, "-o", parsed],
            "parse --tag --confidence": ["parse", model, raw, "--tag", "--confidence"],
            "parse --keep-annotated": ["parse", model, gold, "--keep-annotated"],
            "parse --beam 8": ["parse", model, raw, "--beam", 8],
            "parse --input-format text": ["parse", model, text, "--input-format", "text"],
            "parse -o OUTPUT.gz": ["parse", model, raw, "-o", f"{output}.gz"],
            "eval": ["eval", gold, parsed],
            "eval --breakdown": ["eval", gold, parsed, "--breakdown"],
            "eval GOLD A B": ["eval", gold, parsed, gold],
            "analyze": ["analyze", model, gold],
            "show --gold": ["show", parsed, "--gold", gold],
            "show --gold -o": ["show", parsed, "--gold", gold, "-o", output],
            "train --epochs 1": ["train", gold, "-o", output, "--epochs", 1],
        }
        column = {
            name: timed(*DEPSEARCH, *command, repeats=3 if size == 1 else 1).seconds
            for name, command in commands.items()
        }
        tokens = conllu.parse(raw.read_text("utf-8"))
        calls = {
            "Parser.parse(word lists)": lambda given=forms: sum(1 for _ in parser.parse(given)),
            "Parser.parse(TokenLists)": lambda given=tokens: sum(1 for _ in parser.parse(given)),
            "evaluate(paths)": lambda files=(gold, parsed): depsearch.evaluate(*files),
            "train(epochs=1)": lambda path=gold: depsearch.train(path, epochs=1),
        }
        for name, call in calls.items():
            column[name] = min(seconds_of(call) for _ in range(2 if size == 1 else 1))
        columns.append(column)
    rows = [(f"`{name}`", small, words / columns[1][name]) for name, small in columns[0].items()]
    show(rows, "", "one sentence, s", f"words/s on {words:,}", style=("", ".3f", ",.0f"))


@main.command("start-up")
@click.pass_obj
def start_up(bench: Bench) -> None:
    """`--help`, and the first run ever of `parse` and of `train`, with an empty cache."""
    one, model = bench.corpus(bench.timed_on, 1, ()), bench.model(bench.timed_on, "default")
    quick = {"`--help`": ["--help"], "`info`": ["info", model]}
    rows = [[name, timed(*DEPSEARCH, *words, repeats=5).seconds] for name, words in quick.items()]
    for command in (
        ["parse", model, one],
        ["train", one, "--dev", one, "-o", os.devnull, "--epochs=2"],
    ):
        with tempfile.TemporaryDirectory() as cache:
            cost = timed(*DEPSEARCH, *command, NUMBA_CACHE_DIR=cache)
        rows.append([f"first `{command[0]}`", cost.seconds])
    show(rows, "", "seconds", style=".2f")


@main.command()
@click.pass_obj
def blas(bench: Bench) -> None:
    """The network's rate of arithmetic on one core, beside BLAS's best on a large product."""
    import numpy as np

    from depsearch.runtime.threads import one_blas_thread

    with one_blas_thread():
        a = np.ones((2048, 2048), np.float32)
        peak = 2 * 2048**3 / min(seconds_of(lambda: a @ a) for _ in range(8)) / 1e9
        rows = []
        for preset in ("fast", "default"):
            parser = depsearch.Parser.load(bench.model(bench.timed_on, preset))
            sentences, _ = parser.batch_of(load(bench.timed_on, "test"))
            batches, network = [batch for batch, _ in sentences.by_length()], parser.network
            products = re.compile(r"lstm.\.[WU]|heads\.W|moves\.W")  # those that `read` runs
            flops = 2 * sum(w.size for name, w in network.weights.items() if products.search(name))
            seconds = min(seconds_of(lambda: [*map(network.read, batches)]) for _ in range(8))  # noqa: B023
            rate = flops * len(sentences.features) / seconds / 1e9
            rows.append([preset, flops / 1e6, rate, peak, 100 * rate / peak])
    show(rows, "", "MFLOP a word", "GFLOP/s", "BLAS peak", "% of peak")


if __name__ == "__main__":
    main()
