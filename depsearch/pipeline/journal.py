"""The record that an output folder keeps of which files were written, and from what."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import reading, writing

NAME = ".depsearch-journal"


class State(Enum):
    DUE = auto()  # missing, or ours and out of date
    DONE = auto()  # made from the same input in the same way, even if corrected since
    FOREIGN = auto()  # someone else's work


class Journal:
    """A line for each file ever written: its name, and the digests of its recipe and its bytes.

    The line is added before the file takes its place. So whenever a run is stopped, whichever
    version is there is known to be ours.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        with suppress(FileNotFoundError), open(folder / NAME, "rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a line that was cut short
                    name, recipe, content = json.loads(line)
                    self._entries[name].append((recipe, content))

    def state(self, name: str, recipe: str) -> State:
        if not (path := self.folder / name).exists():
            return State.FOREIGN if path.is_symlink() else State.DUE
        if not path.is_file():
            return State.FOREIGN
        content, entries = hashlib.sha256(), self._entries[name]
        with reading(path) as stream:
            while block := stream.read(1 << 20):
                content.update(block)
        if made_by := {old for old, digest in entries if digest == content.hexdigest()}:
            return State.DONE if recipe in made_by else State.DUE
        return State.DONE if entries and entries[-1][0] == recipe else State.FOREIGN

    @contextmanager
    def writing(self, name: str, recipe: str) -> Iterator[Callable[[bytes], None]]:
        """A function that takes the file's bytes. The file is written whole or not at all."""
        path, content = self.folder / name, hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as stream:

            def write(data: bytes) -> None:
                content.update(data)
                stream.write(data)

            yield write
            if self.state(name, recipe) is not State.DUE:
                raise DepsearchError(f"{path}: was changed during this run, and is left as it is")
            with open(self.folder / NAME, "a", encoding="ascii") as lines:
                lines.write("\n" + json.dumps([name, recipe, content.hexdigest()]))
