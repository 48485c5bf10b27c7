"""Splitting words into an encoder's subwords."""

import os
import threading
from typing import Any

import tokenizers
import transformers
from huggingface_hub import try_to_load_from_cache

from depsearch.network.pretrained.spelling import spell

# Words that show how a tokeniser splits, by version. Saved fingerprints hang on them.
_FIRST_PROBE = ["The", "naïve", "CAFÉ", "中文", "1,5", "<s>"]
_PROBE = [
    *_FIRST_PROBE,
    *["unbelievably", "don't", "U.S.", "1234567", "10 000", "[SEP]", "<mask>", "##s", "\u2581x"],
    *["…", "ﬁn", "m²", "½", "\uff21", "\u2014", "«", "`", "a\u00adb", "a\u200cb", "\x07", "🙂"],
    *["İ\u0131", "Straße", "ΟΔΌΣ", "Ёжик", "שָׁלוֹם", "كِتَاب", "हिन्दी", "น้ำ", "한국어", "ｶﾞぎ", "Việt"],
]
_CONTEXT = "a"  # stands before each word, as another word does in running text


class Splitter:
    """Gives each word the subwords that it has inside running text."""

    def __init__(self, name: str, where: dict[str, Any], version: int) -> None:
        self.version = version
        self._lock = threading.Lock()  # a tokeniser takes one caller at a time
        self._tokeniser = tokeniser = transformers.AutoTokenizer.from_pretrained(
            name, add_prefix_space=True, split_special_tokens=True, **where
        )
        self._own = _own_tokeniser(name, where["revision"], tokeniser) if version > 1 else None
        self.vocabulary: dict[str, int] = (self._own or tokeniser).get_vocab()
        # Without its files, transformers makes up a tokeniser of special tokens and a word mark.
        if version > 1 and len(self.vocabulary.keys() - set(tokeniser.all_special_tokens)) < 2:
            raise ValueError("it has no tokeniser files, such as tokenizer.json; save them with it")
        framed = tokeniser(_CONTEXT, return_special_tokens_mask=True)
        ids, special = framed["input_ids"], framed["special_tokens_mask"]
        self.opening: list[int] = ids[: special.index(0)]
        self.closing: list[int] = ids[len(ids) - special[::-1].index(0) :]
        self.padding: int = tokeniser.pad_token_id or 0
        self.limit: int = tokeniser.model_max_length

    def __call__(self, forms: list[str]) -> list[list[int]]:
        """A word that yields none, such as a soft hyphen, counts as unknown."""
        words = [spell(form, self.version) for form in forms]
        if self.version == 1:  # it trusted `add_prefix_space`, which some tokenisers ignore
            found = self._split(words)
        else:
            context, *rest = self._split([_CONTEXT, *(f"{_CONTEXT} {word}" for word in words)])
            found = [ids[len(context) :] for ids in rest]
        return [ids or [self._tokeniser.unk_token_id or 0] for ids in found]

    def probe(self) -> list[list[int]]:
        return self(_PROBE if self.version > 1 else _FIRST_PROBE)

    def _split(self, texts: list[str]) -> list[list[int]]:
        if self._own:
            return [self._own.encode(text, add_special_tokens=False).ids for text in texts]
        with self._lock:
            return list(self._tokeniser(texts, add_special_tokens=False, verbose=False).input_ids)


def _own_tokeniser(name: str, revision: str | None, rebuilt: Any) -> Any:
    """The encoder's tokenizer.json as it is. transformers rebuilds it, in ways that change."""
    path: Any = os.path.join(name, "tokenizer.json")
    if not os.path.isdir(name):
        path = try_to_load_from_cache(name, "tokenizer.json", revision=revision)
    if not (rebuilt.is_fast and isinstance(path, str) and os.path.isfile(path)):
        return None
    own = tokenizers.Tokenizer.from_file(path)
    own.no_padding()
    own.no_truncation()
    own.encode_special_tokens = True  # a word that looks like one is only a word
    # For BERT's kind, it is tokenizer_config.json that says whether case and accents are kept.
    normalisers = own.normalizer, rebuilt.backend_tokenizer.normalizer
    if all(isinstance(each, tokenizers.normalizers.BertNormalizer) for each in normalisers):
        own.normalizer = normalisers[1]
    return own
