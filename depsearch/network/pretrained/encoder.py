"""A frozen Hugging Face encoder as a source of input vectors.

Syntax is clearest in a transformer's middle layers, so the top quarter is never run. A word's
vector is the mean, over its subwords, of the last few layers that are.
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from depsearch.network.batches import cut
from depsearch.runtime.archive import Arrays
from depsearch.runtime.arrays import Floats, offsets
from depsearch.runtime.errors import DepsearchError, missing_extra
from depsearch.treebank import normalise

try:
    import torch
    import transformers
    from huggingface_hub import hf_hub_download
except ImportError:
    raise missing_extra("An encoder", "encoder") from None

DEPTH = 0.75  # of the layers
MIXED_LAYERS = 4
WINDOW = 512  # subwords, at most
BATCH = 1_000  # subwords
_PROBE = ["The", "naïve", "CAFÉ", "中文", "1,5", "<s>"]  # shows how a tokeniser normalises


class Encoder:
    def __init__(
        self, name: str, revision: str | None = None, fingerprint: str | None = None
    ) -> None:
        """With a model file's `revision` and `fingerprint`, only that very encoder will do."""
        is_folder = os.path.isdir(name)
        self.name = os.path.abspath(name) if is_folder else name
        try:
            self.revision = None if is_folder else revision or _latest_revision(name)
            with _quiet():
                self._load()
        except Exception as error:  # transformers raises every kind
            cause = str(error).strip().partition("\n")[0]
            hint = "; if it has moved, give its place with --encoder" if fingerprint else ""
            raise DepsearchError(f"{name}: cannot be loaded as an encoder: {cause}{hint}") from None
        self._lock = threading.Lock()  # a tokeniser takes one caller at a time
        self.fingerprint = self._take_fingerprint()
        if fingerprint not in (None, self.fingerprint):
            raise DepsearchError(
                f"{name}: is not the encoder that this model was trained with:"
                " its weights or its tokeniser differ"
            )
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model.to(self.device, torch.bfloat16 if _bfloat16_is_faster() else torch.float32)

    def _load(self) -> None:
        where = {"revision": self.revision, "trust_remote_code": False}
        try:  # a revision never changes, so once it is cached there is nothing to ask the hub
            self._load_from(where | {"local_files_only": True})
        except (OSError, ValueError):
            self._load_from(where)

    def _load_from(self, where: dict[str, Any]) -> None:
        config = transformers.AutoConfig.from_pretrained(self.name, **where)
        if config.is_encoder_decoder:
            raise ValueError("it is an encoder-decoder; use a model of the BERT kind")
        config.num_hidden_layers = max(1, round(DEPTH * config.num_hidden_layers))
        self.model = transformers.AutoModel.from_pretrained(
            self.name, config=config, dtype=torch.float32, **where
        ).eval()
        # Words come one by one, so a byte-level tokeniser must be told that a space precedes each.
        self.tokeniser = transformers.AutoTokenizer.from_pretrained(
            self.name, add_prefix_space=True, split_special_tokens=True, **where
        )
        probe = self.tokeniser("a", return_special_tokens_mask=True)
        ids, special = probe["input_ids"], probe["special_tokens_mask"]
        self.opening = ids[: special.index(0)]
        self.closing = ids[len(ids) - special[::-1].index(0) :]
        # RoBERTa's kind keeps two positions for padding.
        positions = getattr(config, "max_position_embeddings", WINDOW) - 2
        room = min(WINDOW, self.tokeniser.model_max_length, positions)
        self.window = room - len(self.opening) - len(self.closing)
        self.width: int = config.hidden_size

    def _take_fingerprint(self) -> str:
        vocabulary = sorted(self.tokeniser.get_vocab().items())
        digest = hashlib.sha256(json.dumps([vocabulary, self._subwords(_PROBE)]).encode())
        # By value alone: names change between releases. The pooler is unused, and often random.
        sums = [
            hashlib.sha256(weight.detach().contiguous().numpy()).digest()
            for name, weight in self.model.named_parameters()
            if "pooler" not in name
        ]
        digest.update(b"".join(sorted(sums)))
        return digest.hexdigest()

    def saved(self) -> tuple[dict[str, Any], Arrays]:
        return {
            "encoder": self.name,
            "revision": self.revision,
            "fingerprint": self.fingerprint,
        }, {}

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Floats:
        forms = list(chain.from_iterable(sentences))
        distinct = list(dict.fromkeys(forms))
        subwords_of = dict(zip(distinct, self._subwords(distinct), strict=True))
        word_starts = offsets([len(subwords_of[form]) for form in forms])
        ids = list(chain.from_iterable(map(subwords_of.__getitem__, forms)))
        bounds = word_starts[offsets([len(sentence) for sentence in sentences])].tolist()
        spans = [
            span for start, end in pairwise(bounds) for span in windows(start, end, self.window)
        ]
        word_of = torch.from_numpy(np.repeat(np.arange(len(forms)), np.diff(word_starts)))
        sums = torch.zeros(len(forms), self.width)
        lengths = np.array([end - start for start, end, _, _ in spans])
        for batch in cut(np.argsort(lengths, kind="stable"), lengths, BATCH):
            states = self._run([ids[spans[i][0] : spans[i][1]] for i in batch])
            for row, i in zip(states, batch, strict=True):
                start, _, first, last = spans[i]
                sums.index_add_(0, word_of[first:last], row[first - start : last - start])
        vectors: Floats = (sums.numpy() / np.diff(word_starts)[:, None]).astype(np.float16)
        return vectors

    def _subwords(self, forms: list[str]) -> list[list[int]]:
        """A word that yields none, such as a soft hyphen, counts as unknown."""
        with self._lock:
            words = list(map(normalise, forms))
            ids = self.tokeniser(words, add_special_tokens=False, verbose=False)["input_ids"]
        return [each or [self.tokeniser.unk_token_id or 0] for each in ids]

    def _run(self, rows: list[list[int]]) -> Any:
        """[rows, subwords, width] states, without the opening tokens."""
        framed = [torch.tensor([*self.opening, *row, *self.closing]) for row in rows]
        pad = self.tokeniser.pad_token_id or 0
        ids = torch.nn.utils.rnn.pad_sequence(framed, batch_first=True, padding_value=pad)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in framed])[:, None]
        with torch.inference_mode(), _one_torch_thread():
            layers = self.model(
                input_ids=ids.to(self.device),
                attention_mask=mask.to(self.device, torch.long),
                output_hidden_states=True,
            ).hidden_states[1:][-MIXED_LAYERS:]
            mean = torch.stack(layers).mean(dim=0, dtype=torch.float32)
        return mean[:, len(self.opening) :].cpu()


def windows(start: int, end: int, size: int) -> Iterator[tuple[int, int, int, int]]:
    """Overlapping windows over a sentence's subwords: the span that each reads, and that it keeps.

    A kept subword has a quarter of a window as context on each side, where the sentence does.
    """
    kept, margin = start, size // 4
    while kept < end:
        first = max(start, min(kept - margin, end - size))
        last = min(end, first + size)
        upto = end if last == end else last - margin
        yield first, last, kept, upto
        kept = upto


def _latest_revision(name: str) -> str:
    """The hub's cache files a model under snapshots/<commit>."""
    return Path(hf_hub_download(name, "config.json")).parent.name


def _bfloat16_is_faster() -> bool:
    """Only with instructions for it; emulated, it is several times slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Our threads take a block each, so the output is the same for any number of them."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers would report the layers that were left out on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
