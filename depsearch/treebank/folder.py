"""The layout of a Universal Dependencies treebank folder."""

import os
import re
from collections.abc import Container, Sequence
from pathlib import Path

from depsearch.runtime.compression import is_compressed
from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike

_SPLITS = {"train", "dev", "test"}
_COPIES = {"backup", "bak", "copy", "new", "old", "orig", "out", "parsed", "pred", "tmp"}


def find_split(folder: PathLike, split: str) -> list[Path]:
    """A split's files: those like xx-ud-train.conllu or, failing those, train.conllu.

    It may come in parts, like xx-ud-train-a-1.conllu or xx-ud-train-news.conllu.
    """
    files: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        name = path.stem if is_compressed(path) else path.name
        files.setdefault(name, path)  # a compressed copy is not more data
    found = [name for name in files if _belongs(name, split, files)]
    official = [name for name in found if f"-ud-{split}" in name]
    return [files[name] for name in official or found]


def _belongs(name: str, split: str, beside: Container[str]) -> bool:
    if not (match := re.fullmatch(rf"((?:[^.].*[-_.])?{split}(?:-\w+)*)\.conllu", name)):
        return False
    original, _, last = match[1].rpartition("-")
    is_copy = last.lower().rstrip("0123456789") in _COPIES and f"{original}.conllu" in beside
    # What names two splits, as train-dev does, is a mixture of them or a part cut from one.
    is_mixed = not _SPLITS.isdisjoint(match[1].rpartition(split)[2].split("-"))
    return not (is_copy or is_mixed)


def training_files(
    treebanks: PathLike | Sequence[PathLike], dev: PathLike | None
) -> tuple[list[PathLike], list[PathLike]]:
    """The train and dev files, with folders opened. A `dev` that is given replaces theirs."""
    paths = [treebanks] if isinstance(treebanks, str | os.PathLike) else treebanks
    if not paths:
        raise DepsearchError("there is no treebank to train on")
    train = [file for path in paths for file in _files(path, "train")]
    if dev is not None:
        return train, files_of_dev(dev)
    return train, [
        file for path in paths if os.path.isdir(path) for file in find_split(path, "dev")
    ]


def files_of_dev(dev: object) -> list[PathLike]:
    if not isinstance(dev, str | os.PathLike):
        raise DepsearchError(f"dev must be one file or folder, or TokenLists, not {dev!r:.60}")
    return _files(dev, "dev")


def _files(path: PathLike, split: str) -> list[PathLike]:
    if not os.path.isdir(path):
        return [path]
    if not (files := find_split(path, split)):
        raise DepsearchError(f"{path}: this folder holds no file like *-{split}.conllu")
    return [*files]
