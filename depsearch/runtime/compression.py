"""Compressed files, known by their suffix, and read to their very last byte."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import PurePath
from typing import IO, Any

from depsearch.runtime.errors import DepsearchError

SUFFIXES = ".gz", ".xz", ".bz2", ".zip"
# What the libraries raise on bad data, besides an OSError that has no errno.
DAMAGE = EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile

_BLOCK = 1 << 16


def is_compressed(path: str | os.PathLike[str]) -> bool:
    return _suffix(path) in SUFFIXES


def decompressed(path: str | os.PathLike[str], raw: IO[bytes]) -> AbstractContextManager[Any]:
    match _suffix(path):
        case ".gz":
            if raw.seekable() and not os.fstat(raw.fileno()).st_size:  # which gzip lets pass
                raise EOFError("it is empty")
            return gzip.GzipFile("", "rb", fileobj=raw)
        case ".xz":
            return io.BufferedReader(_Streams(raw, lzma.LZMADecompressor), _BLOCK)
        case ".bz2":
            return io.BufferedReader(_Streams(raw, bz2.BZ2Decompressor), _BLOCK)
        case ".zip":
            return _only_member(path, raw)
    return nullcontext(raw)


def compressing(path: str | os.PathLike[str], raw: IO[bytes]) -> AbstractContextManager[Any]:
    """No header holds the time, so that the same content gives the same bytes."""
    match _suffix(path):
        case ".gz":  # at gzip's usual level, since Python's is several times slower
            return gzip.GzipFile("", "wb", 6, raw, mtime=0)
        case ".xz":
            return lzma.LZMAFile(raw, "wb")
        case ".bz2":
            return bz2.BZ2File(raw, "wb")
        case ".zip":
            return _new_member(PurePath(path).stem, raw)
    return nullcontext(raw)


def _suffix(path: str | os.PathLike[str]) -> str:
    return PurePath(path).suffix.lower()


class _Streams(io.RawIOBase):
    """Compressed streams one after another, with any null padding between them.

    `lzma.open` and `bz2.open` take padding, or a later stream's damaged start, for the end of the
    file, and silently drop the rest.
    """

    def __init__(self, raw: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._raw, self._new_decompressor = raw, new_decompressor
        self._decompressor = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            block = b""
            if self._decompressor.eof:
                block = self._decompressor.unused_data
                while not (block := block.lstrip(b"\0")):
                    if not (block := self._raw.read(_BLOCK)):
                        return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (block := self._raw.read(_BLOCK)):
                raise EOFError("it ends in the middle of its data")
            data = self._decompressor.decompress(block, len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _only_member(path: str | os.PathLike[str], raw: IO[bytes]) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(raw)
        # The Finder adds a folder of its own.
        names = [n for n in archive.namelist() if not (n.endswith("/") or "__MACOSX/" in n)]
        if len(names) != 1:
            raise DepsearchError(
                f"{path}: holds {len(names)} files where one is needed; unpack the one to use"
            )
        return archive.open(names[0])
    except (RuntimeError, ValueError, OSError) as error:  # a password, or a header that is wrong
        raise zipfile.BadZipFile(error) from None


@contextmanager
def _new_member(name: str, raw: IO[bytes]) -> Iterator[IO[bytes]]:
    member = zipfile.ZipInfo(name)
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    with zipfile.ZipFile(raw, "w") as archive, archive.open(member, "w", force_zip64=True) as out:
        yield out
