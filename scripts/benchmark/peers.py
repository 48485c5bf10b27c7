"""The peers as commands, so that each is timed as a whole process, file to file.

python peers.py train-udpipe MODEL TRAIN [DEV]
python peers.py parse-udpipe MODEL INPUT OUTPUT OPTIONS|raw
python peers.py train-spacy MODEL TRAIN [DEV]
python peers.py parse-spacy MODEL INPUT OUTPUT
"""

import sys
import tempfile
from pathlib import Path
from typing import Any


def train_udpipe(model: str, train: str, dev: str | None = None) -> None:
    """UDPipe 1's tokeniser, tagger, lemmatiser and parser, with its default options."""
    from ufal import udpipe

    def read(path: str | None) -> Any:
        sentences = udpipe.Sentences()
        reader = udpipe.InputFormat.newConlluInputFormat()
        reader.setText(Path(path).read_text("utf-8") if path else "")
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.append(sentence)
        return sentences

    trained = udpipe.Trainer.train("morphodita_parsito", read(train), read(dev), "", "", "")
    Path(model).write_bytes(trained)


def parse_udpipe(model: str, source: str, target: str, options: str) -> None:
    from ufal import udpipe

    loaded = udpipe.Model.load(model)
    stages = ("tokenize", "", "") if options == "raw" else ("conllu", udpipe.Pipeline.NONE, options)
    pipeline = udpipe.Pipeline(loaded, *stages, "conllu")
    Path(target).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")


def train_spacy(model: str, train: str, dev: str | None = None) -> None:
    """spaCy's parser alone, with its stock `efficiency` configuration. It reads no tags.

    It is only timed in parsing, so its training is cut short.
    """
    from spacy.cli.init_config import init_config
    from spacy.cli.train import train as run
    from spacy.tokens import DocBin
    from spacy.training.converters import conllu_to_docs

    with tempfile.TemporaryDirectory() as folder:
        paths = {}
        for split, path in {"train": train, "dev": dev or train}.items():
            paths[f"paths.{split}"] = f"{folder}/{split}.spacy"
            docs = conllu_to_docs(Path(path).read_text("utf-8"), n_sents=1, no_print=True)
            DocBin(docs=docs).to_disk(paths[f"paths.{split}"])
        config = Path(folder, "config.cfg")
        init_config(lang="xx", pipeline=["parser"], optimize="efficiency").to_disk(config)
        whole = {f"corpora.{split}.gold_preproc": True for split in ("train", "dev")}
        run(config, model, overrides=paths | whole | {"training.max_steps": 400})


def parse_spacy(model: str, source: str, target: str) -> None:
    import spacy
    from spacy.tokens import Doc

    from depsearch.treebank import DEPREL, FORM, HEAD, read

    nlp = spacy.load(Path(model, "model-best"))

    def as_doc(words: list[str]) -> Doc:
        return Doc(nlp.vocab, words, sent_starts=[True] + [False] * (len(words) - 1))

    pairs = ((as_doc(sentence.column(FORM)), sentence) for sentence in read(source))
    with open(target, "w", encoding="utf-8") as output:
        for doc, sentence in nlp.pipe(pairs, as_tuples=True):
            roots = [token.i for token in doc if token.head == token]
            for token, row in zip(doc, sentence.words, strict=True):
                head = roots[0] if token.i in roots else token.head.i
                row[HEAD] = "0" if token.i == roots[0] else str(head + 1)
                row[DEPREL] = token.dep_.lower()
            output.write(str(sentence))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
