"""Documents of raw text, from files or from a caller's strings."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import PurePath
from typing import NamedTuple, TypeAlias

from depsearch.runtime.errors import DepsearchError, printable
from depsearch.runtime.files import STANDARD_STREAM, PathLike, display_name
from depsearch.treebank.formats import starts_as_conllu
from depsearch.treebank.lines import first_fault, pieces, pieces_of
from depsearch.treebank.sentence import normalise


class Document(NamedTuple):
    source: str  # for messages
    id: str  # for `# newdoc`; it may be empty
    is_last: bool  # of its output


Reading: TypeAlias = tuple[Document, Iterable[str]]  # with its pieces; an empty one is a pause


def of_files(paths: Sequence[PathLike], live: bool) -> Iterator[Reading]:
    for number, path in enumerate(paths, 1):
        given = PurePath("" if path == STANDARD_STREAM else path)
        # Output gets passed on, and should not tell where its maker keeps things.
        name = given.as_posix() if given.name and not given.anchor else given.name
        yield of_file(path, name, number == len(paths), live)


def of_file(path: PathLike, name: str, is_last: bool, live: bool = False) -> Reading:
    legible = printable(os.fsencode(name).decode(errors="backslashreplace"))
    return Document(display_name(path), normalise(legible), is_last), _unless_conllu(path, live)


def _unless_conllu(path: PathLike, live: bool) -> Iterator[str]:
    for index, piece in enumerate(pieces(path, live)):
        if not index and starts_as_conllu(piece):
            raise DepsearchError(f"{display_name(path)}: is CoNLL-U, not plain text")
        yield piece


def of_strings(texts: str | Iterable[str]) -> Iterator[Reading]:
    """One string is like standard input. Several have their numbers for names."""
    if isinstance(texts, str):
        return iter([_of_string(texts, Document("text", "", True))])
    if isinstance(texts, bytes | bytearray | Mapping) or not isinstance(texts, Iterable):
        raise DepsearchError(f"text must be a string or an iterable of strings, not {texts!r:.60}")
    end = object()
    return (
        _of_string(text, Document(f"text {number}", str(number), following is end))
        for number, (text, following) in enumerate(pairwise(chain(texts, [end])), 1)
    )


def _of_string(text: object, document: Document) -> Reading:
    if not isinstance(text, str):
        raise DepsearchError(f"{document.source} must be a string, not {text!r:.60}")
    if (fault := first_fault(text)) >= 0:
        raise DepsearchError(
            f"{document.source} holds {text[fault]!a} at index {fault}; CoNLL-U can hold neither"
            " NUL nor a lone surrogate, and they often come of decoding with the wrong encoding"
        )
    return document, pieces_of(io.BytesIO(text.encode()), document.source)
