"""A model as a spaCy pipeline. spaCy finds `create_tokenizer` through an entry point."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from depsearch.pipeline.parser import Parser
from depsearch.runtime.files import PathLike


class Tokenizer:
    """In spaCy's tokeniser's place, since one pass gives the words and all their annotation."""

    def __init__(self, vocab: Any, model: PathLike | None) -> None:
        self.vocab, self.parser = vocab, Parser.load(model) if model else None

    def __call__(self, text: str) -> Any:
        from spacy.tokens import Doc

        assert self.parser, "the tokeniser needs a `model`"
        rows: list[dict[str, Any]] = []
        end = 0
        for sentence in self.parser.annotate(text, offsets=True, threads=1):
            places = {0: 0}
            for token, words in _tokens(sentence):
                start, stop = (
                    text.startswith("\ufeff") + int(n)
                    for n in token["misc"]["TokenRange"].split(":")
                )
                _add_gap(rows, text[end:start])
                for form, word, own in _parts(text[start:stop], words):
                    places |= dict.fromkeys(own, len(rows))
                    rows.append(_row(form, word) | {"places": places})
                end = stop
        _add_gap(rows, text[end:])
        for i, row in enumerate(rows):
            places = row.pop("places", None)
            row["heads"] = (
                (places[row["heads"]] if row["heads"] else i) if places else abs(i - 1) % len(rows)
            )
        return Doc(
            self.vocab, **{key: [row[key] for row in rows] for key in rows[0]} if rows else {}
        )

    def to_disk(self, path: PathLike, **_: Any) -> None:
        assert self.parser
        self.parser.save(Path(path))

    def from_disk(self, path: PathLike, **_: Any) -> "Tokenizer":
        self.parser = Parser.load(path)
        return self


def create_tokenizer(model: str | None = None) -> Callable[[Any], Tokenizer]:
    return lambda nlp: Tokenizer(nlp.vocab, model)


def load(model: PathLike, lang: str = "xx") -> Any:
    import spacy

    nlp = spacy.blank(
        lang, config={"nlp": {"tokenizer": {"@tokenizers": "depsearch.Tokenizer.v1"}}}
    )
    nlp.tokenizer.from_disk(model)
    return nlp


def _tokens(sentence: Any) -> list[tuple[Any, list[Any]]]:
    """Each token with its words."""
    words = [token for token in sentence if isinstance(token["id"], int)]
    tokens = (token for token in sentence if "TokenRange" in (token["misc"] or ()))
    return [
        (t, [t] if isinstance(t["id"], int) else words[t["id"][0] - 1 : t["id"][2]]) for t in tokens
    ]


def _parts(text: str, words: list[Any]) -> list[tuple[str, Any, list[int]]]:
    """A Doc must spell its text, so *du* stays one token, with the annotation of its top word."""
    if "".join(word["form"] for word in words) == text:
        return [(word["form"], word, [word["id"]]) for word in words]
    ids = [word["id"] for word in words]
    return [(text, min(words, key=lambda word: (word["head"] in ids, word["head"] > 0)), ids)]


def _row(form: str, word: Any) -> dict[str, Any]:
    from spacy.parts_of_speech import IDS

    return {
        "words": form,
        "spaces": False,
        "lemmas": form if word["lemma"] == "_" else word["lemma"],
        "pos": word["upos"] if word["upos"] in IDS else "X",
        "tags": word["xpos"] or word["upos"],
        "morphs": "|".join(f"{k}={v}" for k, v in (word["feats"] or {}).items() if v),
        "heads": word["head"],
        "deps": word["deprel"] if word["head"] else "ROOT",
    }


def _add_gap(rows: list[dict[str, Any]], gap: str) -> None:
    """Any but one plain space is a token of its own, as in spaCy."""
    if rows and gap.startswith(" "):
        rows[-1]["spaces"], gap = True, gap[1:]
    if gap:
        blank = {
            "lemma": "_",
            "upos": "SPACE",
            "xpos": "_SP",
            "feats": None,
            "head": 1,
            "deprel": "dep",
        }
        rows.append(_row(gap, blank))
