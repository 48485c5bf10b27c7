"""Archives, outputs that are inputs, and pipes."""

import bz2
import errno
import gzip
import io
import lzma
import os
import signal
import subprocess
import threading
import time
import zipfile

import pytest
from helpers import CLEAN, COMMAND, PROJECT, TRAIN, output_of, refusal

from depsearch import DepsearchError
from depsearch.runtime import drafts, pipes
from depsearch.runtime.compression import SUFFIXES
from depsearch.runtime.files import reading, writing
from depsearch.treebank.reader import passages_to_fill

MODEL = PROJECT / "tests/models/format-1.model"
DATA = CLEAN.read_bytes()
STREAMS = {".gz": gzip.compress, ".xz": lzma.compress, ".bz2": bz2.compress}


def content(path):
    with reading(path) as stream:
        return stream.read()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", STREAMS)
@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_every_stream_of_an_archive_is_read(suffix, padding, tmp_path):
    parts = DATA, b"", TRAIN.read_bytes() * 3
    path = tmp_path / f"in{suffix}"
    path.write_bytes(b"".join(STREAMS[suffix](part) + bytes(padding) for part in parts))
    assert content(path) == b"".join(parts)


@pytest.mark.parametrize("suffix", STREAMS)
def test_no_part_of_an_archive_is_dropped_in_silence(suffix, tmp_path):
    path, whole = tmp_path / f"in{suffix}", STREAMS[suffix](DATA)
    tails = DATA, b"?" + whole[1:], bytes(4) + whole[4:], whole[:1], whole[:-1]
    for data in (b"", DATA, whole[:-1], *(whole + tail for tail in tails)):
        path.write_bytes(data)
        with pytest.raises(DepsearchError, match="damaged"):
            content(path)


@pytest.mark.parametrize("suffix", [".gz", ".zip"])
@pytest.mark.parametrize("harm", [b"\xff\tdet", b"2 det", b"9\tdet"], ids=["byte", "row", "head"])
def test_damage_is_not_taken_for_a_fault_in_the_text(suffix, harm, tmp_path):
    data, path = DATA * 2_000, tmp_path / f"in{suffix}"
    archive = gzip.compress(data, 0) if suffix == ".gz" else zipped({"in": data})
    path.write_bytes(archive.replace(b"2\tdet", harm, 1))
    assert "damaged" in refusal("eval", path, path)
    assert "damaged" in refusal("parse", MODEL, path, "--keep-annotated", "--threads", 1)
    with pytest.raises(DepsearchError, match="damaged"), reading(path):
        raise DepsearchError("nonsense")


def test_a_zip_must_hold_one_file(tmp_path):
    path = tmp_path / "in.zip"
    path.write_bytes(zipped({"a/": b"", "a/in": DATA, "__MACOSX/a/._in": b"?"}))
    assert content(path) == DATA
    path.write_bytes(zipped({"a": DATA, "b": DATA}))
    assert "holds 2 files where one is needed" in refusal("show", path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_archives_are_written_as_they_are_read(suffix, tmp_path):
    with writing(path := tmp_path / f"corpus{suffix}") as stream:
        stream.write(DATA)
    assert content(path) == DATA and len(path.read_bytes()) < len(DATA)
    output_of("parse", MODEL, path, "-o", path)
    assert content(path).decode() == output_of("parse", MODEL, CLEAN)


@pytest.fixture
def corpus(tmp_path):
    (path := tmp_path / "corpus").write_bytes(DATA)
    return path


@pytest.fixture
def alias(corpus):
    os.link(corpus, path := corpus.with_name("alias"))
    return path


def test_only_a_sole_input_is_parsed_in_place(corpus):
    for inputs in ([CLEAN, corpus], [corpus, CLEAN], [corpus, corpus]):
        assert "would be overwritten" in refusal("parse", MODEL, *inputs, "-o", corpus)
    assert corpus.read_bytes() == DATA


@pytest.mark.parametrize("way", ["named", "redirected", "by device", "show"])
def test_output_is_not_appended_to_an_input(way, corpus):
    arguments = {
        "named": ["parse", MODEL, corpus],
        "redirected": ["parse", MODEL],
        "by device": ["parse", MODEL, corpus, "-o", "/dev/stdout"],
        "show": ["show", corpus, "-o", "-"],
    }[way]
    with corpus.open("rb") as source, corpus.open("ab") as target:
        streams = {"stdin": source, "stdout": target, "stderr": subprocess.PIPE}
        result = subprocess.run([*COMMAND, *arguments], timeout=100, **streams)
    assert b"where its output is redirected" in result.stderr and corpus.read_bytes() == DATA


@pytest.mark.parametrize("new", [b"", b"short", b"long" * 50_000], ids=len)
def test_hard_links_stay_linked(new, corpus, alias):
    with writing(corpus) as stream:
        stream.write(new)
    assert alias.read_bytes() == new and alias.samefile(corpus)
    assert len(list(corpus.parent.iterdir())) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_stays(may_give_away, corpus, monkeypatch):
    def forbidden(*_):
        raise PermissionError

    os.chown(corpus, 1234, 5678)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", forbidden)
    with writing(corpus) as stream:
        stream.write(b"new")
    assert (corpus.read_bytes(), corpus.stat().st_uid, corpus.stat().st_gid) == (b"new", 1234, 5678)


@pytest.mark.parametrize("growing", [True, False])
def test_a_disk_that_fills_while_a_linked_file_is_written(growing, corpus, alias, monkeypatch):
    def copy(source, target):
        fails = bool(target.tell()) == growing
        target.write(source.read(10 if fails else -1))
        if fails:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(drafts.shutil, "copyfileobj", copy)
    with pytest.raises(DepsearchError, match="No space") as error, writing(corpus) as stream:
        stream.write(new := b"new" * 1000)
    left = list(corpus.parent.glob(".*.part"))
    if growing:
        assert alias.read_bytes() == DATA and not left
    else:
        assert left[0].read_bytes() == new and str(left[0]) in str(error.value)


def test_an_interrupt_does_not_leave_a_linked_file_half_written(corpus, alias, monkeypatch):
    def copy(source, target):
        if not target.tell():
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
            time.sleep(0.1)
        target.write(source.read())

    monkeypatch.setattr(drafts.shutil, "copyfileobj", copy)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), writing(corpus) as stream:
        stream.write(new := b"new" * 1000)
    signal.signal(signal.SIGUSR1, before)
    assert alias.read_bytes() == new


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize("form", ["conllu", "text"])
def test_a_program_that_waits_gets_each_answer(form, threads):
    requests = ["We bought bread .\n", "It opens .\r\n"]
    if form == "conllu":
        requests = [f"{sentence}\n\n" for sentence in DATA.decode().split("\n\n")[:2]]
    arguments = ["parse", str(MODEL), "--input-format", form, "--threads", threads]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    answers, env = b"", os.environ | {"PYTHONUNBUFFERED": ""}
    with subprocess.Popen([*COMMAND, *arguments], env=env, **streams) as process:
        (watchdog := threading.Timer(200, process.kill)).start()
        try:
            for request in requests * 3:
                for part in (request[:3], *request[3:].partition("\n")):  # nor in one piece
                    os.write(process.stdin.fileno(), part.encode())
                    time.sleep(2 * pipes.PAUSE)
                while (line := process.stdout.readline()) != b"\n":
                    assert line, "no answer came"
                    answers += line
                answers += line
            assert process.communicate() == (b"", b"") and process.returncode == 0
        finally:
            watchdog.cancel()
    assert answers.decode() == output_of(*arguments[:-1], 1, input="".join(requests * 3))


def test_a_pipe_that_never_pauses_is_cut_as_a_file_is(corpus, monkeypatch):
    monkeypatch.setattr(pipes, "PAUSE", 60)
    corpus.write_bytes(DATA * 2_000)
    os.mkfifo(fifo := corpus.with_name("fifo"))
    threading.Thread(target=fifo.write_bytes, args=(DATA * 2_000,), daemon=True).start()
    piped, stored = (
        [p.text for p in passages_to_fill(path, 5_000, (), True)] for path in (fifo, corpus)
    )
    assert piped == stored and len(piped) > 4
