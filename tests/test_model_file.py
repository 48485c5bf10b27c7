import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from helpers import CLEAN, PROJECT, TEST, output_of, refusal
from hypothesis import given, settings
from hypothesis import strategies as st

from depsearch import DepsearchError, Parser
from depsearch.runtime import archive

RELEASED = PROJECT / "tests" / "models"


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_a_model_of_each_released_format_opens_whole(version):
    model = RELEASED / f"format-{version}.model"
    expected = (RELEASED / f"format-{version}.conllu").read_text("utf-8")
    assert output_of("parse", model, TEST) == expected
    info = json.loads((RELEASED / f"format-{version}.json").read_text("utf-8"))
    assert json.loads(output_of("info", model, "--json")) == info


def test_a_migrated_model_is_saved_whole(tmp_path):
    Parser.load(old := RELEASED / "format-1.model").save(new := tmp_path / "m")
    options = TEST, "--confidence", "--beam", 2
    assert output_of("parse", new, *options) == output_of("parse", old, *options)


def test_the_options_of_training_are_only_a_record(parser):
    model = replace(parser.model, options={"method": "of another program", "epochs": -1})
    assert next(Parser.from_bytes(model.to_bytes()).parse([["Hello"]]))[0]["head"] == 0


def test_the_file_is_plain_safetensors(model):
    assert safetensors.numpy.load_file(model)["encoder/0/embeddings"].dtype == np.float16


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


FAULTS = {
    "empty": (lambda data: b"", "is truncated"),
    "cut in the stamp": (lambda data: data[:60], "is truncated"),
    "cut in the header": (lambda data: data[:500], "is truncated"),
    "cut by a byte": (lambda data: data[:-1], "is truncated"),
    "longer": (lambda data: data + b"\n", "altered"),
    "a weight changed": (lambda data: flipped(data, len(data) // 2), "altered"),
    "the header changed": (lambda data: flipped(data, 300), "altered"),
    "the size changed": (lambda data: data.replace(b"model 2 0", b"model 2 9", 1), "altered"),
    "newer": (lambda data: data.replace(b'"model 2 ', b'"model 3 ', 1), "newer depsearch"),
    "a treebank": (lambda data: CLEAN.read_bytes(), "is not a depsearch model"),
    "a pickle": (lambda data: pickle.dumps(print), "is not a depsearch model"),
    "foreign": (lambda data: safetensors.numpy.save({"w": np.ones(99)}), "not a depsearch model"),
    "a checkpoint": (lambda data: archive.pack("checkpoint", {}, {}), "checkpoint, not a model"),
    "hollow": (lambda data: archive.pack("model", {"blueprint": 1}, {}), "altered"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_model_file_gets_a_message_that_says_which(fault, model, tmp_path):
    damage, message = FAULTS[fault]
    (path := tmp_path / "m").write_bytes(damage(model.read_bytes()))
    assert message in refusal("parse", path, CLEAN) and message in refusal("info", path)


@settings(max_examples=400)
@given(start=st.integers(0, 250) | st.integers(0, 20_000), cut=st.integers(0, 9), new=st.binary())
def test_the_loader_refuses_any_change_with_its_own_error(start, cut, new, tmp_path_factory):
    data = (RELEASED / "format-1.model").read_bytes()
    changed = data[:start] + new + data[start + cut :]
    (path := tmp_path_factory.getbasetemp() / "fuzz.model").write_bytes(changed)
    if changed != data:
        with pytest.raises(DepsearchError):
            Parser.load(path)
