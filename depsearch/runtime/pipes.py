"""Telling when the writer of a pipe pauses, which it may do to wait for an answer."""

import io
import os
import queue
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

PAUSE = 0.01  # seconds

_BLOCK = 1 << 16
_BLOCKS_AHEAD = 32


def bursts(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """A pipe or terminal, as streams that each end where the writer paused after a whole line.

    Anything else is one burst.
    """
    if not isinstance(stream, io.BufferedReader) or not _can_pause(stream):
        yield stream
        return
    pipe = _Pipe(stream.raw)
    buffered = io.BufferedReader(pipe, _BLOCK)
    while not pipe.ended:
        pipe.paused = False
        yield buffered


def _can_pause(stream: IO[bytes]) -> bool:
    with suppress(OSError):
        return not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


class _Pipe(io.RawIOBase):
    """A thread does the reading, since Windows cannot wait for a pipe with a time limit."""

    def __init__(self, raw: io.RawIOBase) -> None:
        self.paused = self.ended = self._after_line = False
        self._rest = b""
        self._blocks: queue.Queue[bytes | Exception] = queue.Queue(_BLOCKS_AHEAD)
        # The raw stream has no lock that this thread could hold at a fork, or at the exit.
        threading.Thread(target=self._fetch, args=(raw,), daemon=True).start()

    def _fetch(self, raw: io.RawIOBase) -> None:
        try:
            while (block := raw.read(_BLOCK)) != b"":
                if block is None:  # the pipe was made not to block
                    time.sleep(PAUSE)
                else:
                    self._blocks.put(block)
            self._blocks.put(b"")
        except Exception as error:
            self._blocks.put(error)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (self._rest or self.paused or self.ended):
            try:  # never without a limit, or Windows would not let Ctrl-C in
                block = self._blocks.get(timeout=PAUSE if self._after_line else 1)
            except queue.Empty:
                self.paused, self._after_line = self._after_line, False
                continue
            if isinstance(block, Exception):
                raise block
            self._rest, self.ended, self._after_line = block, not block, block.endswith(b"\n")
        data, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)
