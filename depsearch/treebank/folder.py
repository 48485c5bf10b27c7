"""The layout of a Universal Dependencies treebank folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike


def find_split(folder: PathLike, split: str) -> list[Path]:
    """A split's files: those like xx-ud-train.conllu or, failing those, train.conllu."""
    pattern = re.compile(rf"((?:[^.].*[-_.])?{split}(?:-\w{{1,2}})*\.conllu)(?:\.gz|\.xz)?")
    found: dict[str, Path] = {}
    for path in sorted(Path(folder).iterdir()):
        if match := pattern.fullmatch(path.name):
            found.setdefault(match[1], path)  # a compressed copy is not more data
    official = [path for name, path in found.items() if f"-ud-{split}" in name]
    return official or list(found.values())


def training_files(
    treebanks: PathLike | Sequence[PathLike], dev: PathLike | None
) -> tuple[list[PathLike], list[PathLike]]:
    """The train and dev files, with folders opened. A `dev` that is given replaces theirs."""
    if not isinstance(dev, str | os.PathLike | None):
        raise DepsearchError(f"dev must be one file or folder, not {dev!r:.60}")
    paths = [treebanks] if isinstance(treebanks, str | os.PathLike) else treebanks
    if not paths:
        raise DepsearchError("there is no treebank to train on")
    train = [file for path in paths for file in _files(path, "train")]
    if dev is not None:
        return train, _files(dev, "dev")
    return train, [
        file for path in paths if os.path.isdir(path) for file in find_split(path, "dev")
    ]


def _files(path: PathLike, split: str) -> list[PathLike]:
    if not os.path.isdir(path):
        return [path]
    if not (files := find_split(path, split)):
        raise DepsearchError(f"{path}: this folder holds no file like *-{split}.conllu")
    return [*files]
