"""The container of models and checkpoints: a safetensors file with a stamp.

The stamp is the file's only metadata, so it comes first, at a fixed place, and can be read even
when the rest cannot. It holds the kind of file, the format's version, the file's size and the
SHA-256 of all that follows it.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import PathLike, reading

Arrays: TypeAlias = dict[str, NDArray[Any]]

VERSION = 2

_OPENING = b'{"__metadata__":{"depsearch":"'
_STAMP_AT = 8 + len(_OPENING)  # safetensors begins with its header's length
_STAMP = re.compile(rb"([a-z]+) ([0-9]{1,6}) ([0-9]{16}) ([0-9a-f]{64})")
_HEAD = 200


def grouped(groups: Mapping[Any, Arrays]) -> Arrays:
    """Several sets of arrays as one, since a file has no folders."""
    return {f"{key}/{name}": a for key, arrays in groups.items() for name, a in arrays.items()}


def group(arrays: Arrays, key: object) -> Arrays:
    """One of the sets that were `grouped`."""
    prefix = f"{key}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def pack(kind: str, description: dict[str, Any], arrays: Arrays) -> bytes:
    text = np.frombuffer(json.dumps(description, sort_keys=True).encode(), np.uint8)
    blank = f"{kind} {VERSION} {0:016} {0:064}"
    data = safetensors.numpy.save({**arrays, "description": text}, {"depsearch": blank})
    rest = memoryview(data)[_STAMP_AT + len(blank) :]
    stamp = f"{kind} {VERSION} {len(data):016} {hashlib.sha256(rest).hexdigest()}"
    return b"".join([data[:_STAMP_AT], stamp.encode(), rest])


def load(kind: str, path: PathLike) -> bytes:
    """A file's bytes. One of another kind is refused before it is read whole."""
    with reading(path) as stream:
        head = stream.read(_HEAD)
        _stamp(kind, head, str(path))
        return head + stream.read()


def unpack(kind: str, data: bytes, name: str) -> tuple[dict[str, Any], Arrays]:
    stamp = _stamp(kind, data[:_HEAD], name)
    intact = hashlib.sha256(memoryview(data)[stamp.end() :]).hexdigest().encode() == stamp[4]
    if len(data) < (size := int(stamp[3])) and not intact:
        raise DepsearchError(f"{name}: is truncated: it has {len(data):,} of {size:,} bytes")
    if len(data) != size or not intact:
        raise altered(name)
    try:
        arrays = safetensors.numpy.load(data)
        return json.loads(arrays.pop("description").tobytes()), arrays
    except (safetensors.SafetensorError, KeyError, ValueError):
        raise altered(name) from None


def version_of(kind: str, data: bytes, name: str) -> int:
    return int(_stamp(kind, data[:_HEAD], name)[2])


def altered(name: str) -> DepsearchError:
    return DepsearchError(f"{name}: was altered or damaged after it was saved; it fails its checks")


def _stamp(kind: str, head: bytes, name: str) -> re.Match[bytes]:
    if len(head) < _HEAD and _OPENING.startswith(head[8:_STAMP_AT]) and (b"\0" in head or not head):
        raise DepsearchError(f"{name}: is truncated: it has only {len(head)} bytes")
    if head[8:_STAMP_AT] != _OPENING:
        raise DepsearchError(f"{name}: is not a depsearch {kind}")
    stamp = _STAMP.match(head, _STAMP_AT)
    if not stamp or int(stamp[2]) < 1:
        raise altered(name)
    if stamp[1] != kind.encode():
        raise DepsearchError(f"{name}: is a depsearch {stamp[1].decode()}, not a {kind}")
    if int(stamp[2]) > VERSION:
        raise DepsearchError(
            f"{name}: was saved by a newer depsearch, in format {int(stamp[2])};"
            f" this one reads up to format {VERSION}, so upgrade it"
        )
    return stamp
