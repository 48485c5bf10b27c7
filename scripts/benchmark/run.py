"""Measure depsearch beside UDPipe 1 and spaCy. Needs the `bench` extra, and Linux.

Each stage adds to WORK/results.json, and `report` turns that into tables and a plot.
"""

import json
import os
import shutil
import sys
from itertools import cycle
from pathlib import Path

import click
from measure import ALL_CORES, DEPSEARCH, PEERS, timed

import depsearch
from depsearch.options import CHOICES
from depsearch.treebank import DEPREL, FEATS, HEAD, LEMMA, UPOS, XPOS, find_split, read

MILLION = 1_000_000
ENCODER = "FacebookAI/xlm-roberta-base"
PEER_PARSERS = "udpipe", "udpipe-greedy", "spacy"
MODELS = {preset: ["--preset", preset] for preset in CHOICES["preset"]}
MODELS["encoder"] = ["--encoder", ENCODER]
MODELS["static"] = ["--method", "static"]
MODELS |= {system: ["--system", system] for system in ("arc-standard", "arc-eager")}


class Bench:
    def __init__(self, treebanks: Path, work: Path, names: tuple[str, ...], timed_on: str) -> None:
        self.work = work
        work.mkdir(parents=True, exist_ok=True)
        every = sorted(path for path in treebanks.iterdir() if path.is_dir())
        self.folders = [f for f in every if not names or any(name in f.name for name in names)]
        self.timed_on = next((f for f in every if timed_on in f.name), every[0])

    def record(self, *keys: str, value: object) -> None:
        path = self.work / "results.json"
        place = results = json.loads(path.read_text()) if path.exists() else {}
        for key in keys[:-1]:
            place = place.setdefault(key, {})
        place[keys[-1]] = value
        path.write_text(json.dumps(results, indent=1))
        print(*keys, value, file=sys.stderr)

    def model(self, folder: Path, name: str) -> Path:
        return self.work / f"{folder.name}.{name}"

    def corpus(self, folder: Path, words: int = 0, blank: tuple[int, ...] = (HEAD, DEPREL)) -> Path:
        """The test file with some columns blanked, repeated or cut to `words` if that is given."""
        path = self.work / f"{folder.name}-{words}-{len(blank)}.conllu"
        sentences = list(read(find_split(folder, "test")[0]))
        for row in (row for sentence in sentences for row in sentence.words):
            for column in blank:
                row[column] = "_"
        with path.open("w", encoding="utf-8") as output:
            for sentence in cycle(sentences) if words else sentences:
                output.write(str(sentence))
                if words > 0 >= (words := words - len(sentence.words)):
                    break
        return path

    def parse_command(self, folder: Path, name: str, source: Path) -> list[object]:
        output = self.work / "parsed.conllu"
        if name == "spacy":
            return [*PEERS, "parse-spacy", self.model(folder, name), source, output]
        if name.startswith("udpipe"):
            options = "beam_search=1" if name == "udpipe-greedy" else ""
            return [*PEERS, "parse-udpipe", self.model(folder, "udpipe"), source, output, options]
        return [*DEPSEARCH, "parse", self.model(folder, name), source, "-o", output]

    def score(self, folder: Path, name: str, inputs: tuple[str, ...]) -> None:
        for kind in inputs:
            blank = (HEAD, DEPREL) + ((LEMMA, UPOS, XPOS, FEATS) if kind == "untagged" else ())
            timed(*self.parse_command(folder, name, self.corpus(folder, blank=blank)))
            scores = depsearch.evaluate(find_split(folder, "test")[0], self.work / "parsed.conllu")
            self.record("las", name, kind, folder.name, value=scores.las)


def bench_options(text: str) -> click.Group:
    """A command whose stages can be chained, and each get the `Bench`."""

    @click.group(chain=True, help=text)
    @click.argument("treebanks", type=click.Path(exists=True, file_okay=False, path_type=Path))
    @click.option("--work", default="build/benchmark", type=Path, help="For models and results.")
    @click.option("--only", multiple=True, help="Use only treebanks with this in their name.")
    @click.option("--timed-on", default="Hungarian", help="The treebank to time parsing on.")
    @click.pass_context
    def group(
        context: click.Context, treebanks: Path, work: Path, only: tuple[str, ...], timed_on: str
    ) -> None:
        # They would hold numpy to an older BLAS kernel than the machine has.
        for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(variable, None)
        context.obj = Bench(treebanks, work, only, timed_on)

    return group


main = bench_options(__doc__)


@main.command()
@click.option(
    "--model", "names", multiple=True, default=CHOICES["preset"], type=click.Choice(MODELS)
)
@click.pass_obj
def ours(bench: Bench, names: tuple[str, ...]) -> None:
    """Train depsearch on all cores, and score it with and without tags."""
    sample = Path(__file__).parents[2] / "data"
    timed(*DEPSEARCH, "train", sample, "-o", os.devnull, "--epochs", 2)  # the one-time compilation
    for name in names:
        for folder in bench.folders:
            model = bench.model(folder, name)
            cost = timed(*DEPSEARCH, "train", folder, "-o", model, *MODELS[name])
            size = {"model megabytes": model.stat().st_size / 1e6}
            bench.record("training", name, folder.name, value=cost._asdict() | size)
            bench.score(
                folder, name, ("untagged",) if name == "encoder" else ("tagged", "untagged")
            )


@main.command()
@click.option("--peer", "names", multiple=True, default=["udpipe", "spacy"])
@click.pass_obj
def peers(bench: Bench, names: tuple[str, ...]) -> None:
    """Train and score the peers. A finished model is kept, with the time that it took."""
    for name in names:
        for folder in bench.folders:
            model, seconds = bench.model(folder, name), bench.model(folder, f"{name}.seconds")
            if not seconds.exists():
                files = find_split(folder, "train")[:1] + find_split(folder, "dev")[:1]
                seconds.write_text(str(timed(*PEERS, f"train-{name}", model, *files).seconds))
            bench.record(
                "training", name, folder.name, value={"seconds": float(seconds.read_text())}
            )
            bench.score(folder, name, ("untagged",) if name == "spacy" else ("tagged",))
            if name == "udpipe":
                bench.score(folder, "udpipe-greedy", ("tagged",))


@main.command()
@click.option("--model", "names", multiple=True, default=[*CHOICES["preset"], *PEER_PARSERS])
@click.pass_obj
def speed(bench: Bench, names: tuple[str, ...]) -> None:
    """Parse a million tagged words with every model that is trained."""
    folder = bench.timed_on
    large = bench.corpus(folder, MILLION)
    for name in names:
        if bench.model(folder, name.removesuffix("-greedy")).exists():
            for cores in sorted({1, len(ALL_CORES)}) if name in MODELS else [1]:
                cost = timed(*bench.parse_command(folder, name, large), cores=cores)
                bench.record("parsing", name, str(cores), value=cost._asdict())
            one = timed(*bench.parse_command(folder, name, bench.corpus(folder, 1)), repeats=5)
            bench.record("one sentence", name, value=one.seconds)
    bench.record("timed on", value=folder.name)


@main.command()
@click.pass_obj
def scoring(bench: Bench) -> None:
    """Score a million parsed words, beside the official scorer."""
    folder = bench.timed_on
    gold, parsed = bench.corpus(folder, MILLION, blank=()), bench.work / "parsed.conllu"
    timed(*bench.parse_command(folder, "fast", bench.corpus(folder, MILLION)))
    official = shutil.which("udeval", path=Path(sys.executable).parent)
    for name, command in {"depsearch": [*DEPSEARCH, "eval"], "udtools": [official]}.items():
        bench.record("eval", name, value=timed(*command, gold, parsed, cores=1)._asdict())


@main.command()
@click.option("--words", default=20_000)
@click.pass_obj
def encoder(bench: Bench, words: int) -> None:
    """Parse with the encoder model, beside a plain forward pass of the same encoder."""
    folder = bench.timed_on
    source = bench.corpus(folder, words)
    commands = {
        "depsearch": bench.parse_command(folder, "encoder", source),
        "transformers": [*PEERS, "encode-plainly", ENCODER, source],
    }
    for name, command in commands.items():
        cost = timed(*command, cores=1)
        bench.record("encoder", name, value=cost._asdict() | {"words": words})


@main.command()
@click.pass_obj
def report(bench: Bench) -> None:
    """Print the tables in Markdown, and draw WORK/accuracy-speed.svg."""
    from tables import plot, tables

    results = json.loads((bench.work / "results.json").read_text())
    print(tables(results))
    plot(results, bench.work / "accuracy-speed.svg")


if __name__ == "__main__":
    main()
