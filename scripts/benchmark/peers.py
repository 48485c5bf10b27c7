"""The peers as commands, so that each is timed as a whole process, file to file.

python peers.py train-udpipe MODEL TRAIN [DEV]
python peers.py parse-udpipe MODEL INPUT OUTPUT OPTIONS
python peers.py train-spacy MODEL TRAIN [DEV]
python peers.py parse-spacy MODEL INPUT OUTPUT
python peers.py encode-plainly ENCODER INPUT
"""

import sys
import tempfile
from pathlib import Path
from typing import Any


def train_udpipe(model: str, train: str, dev: str | None = None) -> None:
    """UDPipe 1's parser alone, with its default options, on gold tags."""
    from ufal import udpipe

    def read(path: str | None) -> Any:
        sentences = udpipe.Sentences()
        reader = udpipe.InputFormat.newConlluInputFormat()
        reader.setText(Path(path).read_text("utf-8") if path else "")
        while reader.nextSentence(sentence := udpipe.Sentence()):
            sentences.append(sentence)
        return sentences

    trained = udpipe.Trainer.train("morphodita_parsito", read(train), read(dev), "none", "none", "")
    Path(model).write_bytes(trained)


def parse_udpipe(model: str, source: str, target: str, options: str) -> None:
    from ufal import udpipe

    loaded = udpipe.Model.load(model)
    pipeline = udpipe.Pipeline(loaded, "conllu", udpipe.Pipeline.NONE, options, "conllu")
    Path(target).write_text(pipeline.process(Path(source).read_text("utf-8")), "utf-8")


def train_spacy(model: str, train: str, dev: str | None = None) -> None:
    """spaCy's parser alone, with its stock `efficiency` configuration. It reads no tags."""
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
        run(config, model, overrides={**paths, "corpora.train.gold_preproc": True,
                                      "corpora.dev.gold_preproc": True})  # fmt: skip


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


def encode_plainly(name: str, source: str) -> None:
    """A full-depth float32 forward pass, in batches sorted by length so that it wastes little."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    from depsearch.treebank import FORM, read

    tokeniser = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.float32).eval()
    sentences = sorted((sentence.column(FORM) for sentence in read(source)), key=len)
    with torch.inference_mode():
        for i in range(0, len(sentences), 32):
            batch = sentences[i : i + 32]
            model(**tokeniser(batch, is_split_into_words=True, padding=True, return_tensors="pt"))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
