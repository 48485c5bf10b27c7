"""Archives, outputs that are inputs, and pipes."""

import bz2
import gzip
import io
import lzma
import zipfile

import pytest
from helpers import CLEAN, PROJECT, TRAIN, output_of, refusal

from depsearch import DepsearchError
from depsearch.runtime.compression import SUFFIXES
from depsearch.runtime.files import reading, writing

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
