"""Which files of a folder are to be parsed, as what, and into which."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from depsearch.pipeline import journal
from depsearch.runtime.errors import DepsearchError
from depsearch.treebank.formats import is_txt, starts_as_conllu, unpacked
from depsearch.treebank.lines import pieces

_CONLLU = ".conllu", ".conllup", ".conll"


class Source(NamedTuple):
    path: Path
    name: str  # within its folder
    input_format: str
    digest: str  # of its text


@dataclass
class Survey:
    sources: dict[str, Source] = field(default_factory=dict)  # by the names of their outputs
    skipped: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def survey(folder: Path, output: Path, input_format: str | None) -> Survey:
    """Every file is read through, so that a bad one is known now and holds up no other."""
    found = Survey()
    for path in _files(folder, output):
        name = path.relative_to(folder).as_posix()
        try:
            source = _source(path, name, input_format)
        except DepsearchError as error:
            if _is_known(name):
                found.faults.append(str(error))
                continue
            source = None  # a picture, say
        if not source:
            found.skipped.append(path)
            continue
        stem = unpacked(name)
        target = f"{(stem.with_suffix('') if _is_known(name) else stem).as_posix()}.conllu"
        if (other := found.sources.setdefault(target, source)) is not source:
            raise DepsearchError(
                f"{other.path} and {path} would both be written to {output / target}; move or"
                " rename one"
            )
    return found


def _files(folder: Path, output: Path) -> Iterator[Path]:
    """All but hidden ones, and those in the output folder of this run or of another."""

    def refuse(error: OSError) -> None:
        raise error

    def is_input(path: Path) -> bool:
        return not ((path / journal.NAME).exists() or path.resolve() == output.resolve())

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(n for n in folders if n[0] != "." and is_input(Path(parent, n)))
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")


def _is_known(name: str) -> bool:
    return is_txt(name) or unpacked(name).suffix.lower() in _CONLLU


def _source(path: Path, name: str, asked: str | None) -> Source | None:
    """Without a format, only names that tell one count. With one, all files that suit it do."""
    if not (path.is_file() and (asked or _is_known(name))):
        return None
    rest = pieces(path)
    start = next(rest, "")
    is_conllu = unpacked(name).suffix.lower() in _CONLLU or starts_as_conllu(start)
    input_format = asked or ("conllu" if is_conllu else "raw")
    if is_conllu != (input_format == "conllu"):
        return None
    digest = hashlib.sha256()
    for piece in chain([start], rest):
        digest.update(piece.encode())
    return Source(path, name, input_format, digest.hexdigest())
