import json
import sys
from itertools import pairwise

import numpy as np
import pytest
from helpers import CLEAN, DEV, QUICK, TEST, TRAIN, edited, output_of, refusal, run, write

import depsearch
from depsearch.network.pretrained import vectors
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, read

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def test_vectors_cover_words_that_training_never_saw(tmp_path):
    """Every word is renamed to something unique, so only its vector can say what it is."""
    tags = sorted({tag for path in (TRAIN, DEV) for s in read(path) for tag in s.column(XPOS)})
    lines, paths = [], []
    for path in (TRAIN, DEV):
        sentences = edited(path, {LEMMA: "_", UPOS: "_", FEATS: "_"})
        for row in (row for sentence in sentences for row in sentence.words):
            vector = " ".join("1" if tag == row[XPOS] else "0" for tag in tags)
            row[FORM], row[XPOS] = chr(0x4E00 + len(lines)), "_"
            lines.append(f"{row[FORM]} {vector} \r\n")
        paths.append(write(tmp_path / path.name, sentences))
    (table := tmp_path / "v.vec").write_text(f"{len(lines)} {len(tags)}\n{''.join(lines)}", "utf-8")
    output_of("train", paths[0], "--vectors", table, "-o", tmp_path / "m", "--preset", "fast")
    table.unlink()
    output_of("parse", tmp_path / "m", paths[1], "-o", tmp_path / "out")
    assert depsearch.evaluate(paths[1], tmp_path / "out").las > 70
    assert str(tmp_path).encode() not in (tmp_path / "m").read_bytes()


def test_vector_files_of_other_shapes(tmp_path, monkeypatch):
    monkeypatch.setattr(vectors, "MAX_WORDS", 3)
    text = "\ufeffcafe\u0301 1 2\nnew_york\t3\t4\nat home 5 6\nrare 0 0\n\nneeded 7 8\n"
    (path := tmp_path / "v").write_text(text, "utf-8")
    source = vectors.WordVectors.read(path, ["Needed"])
    found = source([["Café", "New York"], ["at home", "needed", "rare"]])
    assert found.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8], [4, 5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a 1 2\nb 1\n", "v:2: a word and 2 finite numbers"),
        (b"a 1 2\nb 1 2 3\n", "v:2: a word and 2 finite numbers"),
        (b"a 1 2\nb 1 nan\n", "v:2: a word and 2 finite numbers"),
        (b"a 0,5 1,5\n", "v:1: a word and 2 finite numbers"),
        (b"3 2\na 1 2\n", "is truncated"),
        (b"1 2\na \x00\x00\x80?\x00\x00\x80?", "not UTF-8 text"),
        (b"", "holds no word vectors"),
    ],
)
def test_bad_vector_files(text, message, tmp_path):
    (tmp_path / "v").write_bytes(text)
    assert message in refusal("train", CLEAN, "--vectors", tmp_path / "v", "-o", tmp_path / "m")


def test_options_whose_extra_is_missing_give_the_install_command(model, tmp_path, monkeypatch):
    for name in ("torch", "distributed"):
        monkeypatch.setitem(sys.modules, name, None)
    for name in ("depsearch.network.pretrained.encoder", "depsearch.pipeline.cluster"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert 'pip install ".[encoder]"' in refusal(
        "train", CLEAN, "--encoder=x", "-o", tmp_path / "m"
    )
    assert 'pip install ".[cluster]"' in refusal("parse", model, "--scheduler", "127.0.0.1:1")


@pytest.fixture(scope="module")
def module():
    pytest.importorskip("transformers")
    from depsearch.network.pretrained import encoder

    return encoder


@pytest.fixture(scope="module")
def encoder(module):
    return module.Encoder(ENCODER)


def test_windows_keep_each_subword_once_with_context(module):
    for length in range(1, 60):
        spans = list(module.windows(5, 5 + length, 16))
        assert [i for *_, first, last in spans for i in range(first, last)] == [
            *range(5, 5 + length)
        ]
        assert all(5 <= a <= first < last <= b <= a + 16 for a, b, first, last in spans)
        assert all(x[1] - x[3] >= 4 and y[2] - y[0] >= 4 for x, y in pairwise(spans))


def test_vectors_equal_those_of_a_plain_forward_pass(encoder):
    import torch
    from transformers import AutoModel, AutoTokenizer

    words = ["Unbelievably", ",", "the", "café", "reopened"]
    tokens = AutoTokenizer.from_pretrained(ENCODER)(words, is_split_into_words=True)
    with torch.no_grad():
        ids = torch.tensor([tokens["input_ids"]])
        layers = AutoModel.from_pretrained(ENCODER)(ids, output_hidden_states=True).hidden_states
    states, owners = torch.cat(layers[1:5]).mean(0).numpy(), np.array(tokens.word_ids())
    expected = np.array([states[owners == i].mean(0) for i in range(len(words))])
    ours = encoder([["a", "longer", "neighbour"] * 5, words])[-len(words) :]
    assert np.linalg.norm(ours - expected) < 0.03 * np.linalg.norm(expected)


def test_long_sentences_and_odd_words_are_encoded_whole(encoder):
    words = ["\u00ad", "[SEP]", "-" * 900, *["the", "dog", "barked"] * 400]
    found = encoder([words]).astype(float)
    assert found.shape == (len(words), encoder.width) and np.linalg.norm(found, axis=1).min() > 1
    assert np.corrcoef(found[-2], found[601])[0, 1] > 0.7  # the same word, windows apart


def test_training_encodes_once_and_parsing_needs_no_flag_or_network(module, tmp_path, monkeypatch):
    encoded, encode = [], module.Encoder.__call__

    def counting(self, sentences):
        encoded.extend(sentences)
        return encode(self, sentences)

    monkeypatch.setattr(module.Encoder, "__call__", counting)
    monkeypatch.setattr("depsearch.learning.corpus.VECTORS_IN_MEMORY", 0)
    model = tmp_path / "m"
    output_of("train", TRAIN, "--encoder", ENCODER, "-o", model, "--preset", "fast", "--epochs", 25)
    assert len(encoded) == len(list(read(TRAIN)))
    source = json.loads(output_of("info", model, "--json"))["pretrained"]
    assert source["encoder"] == ENCODER and len(source["revision"]) == 40
    parsed = run("parse", model, TEST, env={"HF_HUB_OFFLINE": "1"}).stdout
    assert parsed.decode() == output_of("parse", model, TEST, "--threads", 1)
    assert json.loads(output_of("eval", TEST, "-", "--json", input=parsed))["las"] > 75


def test_a_moved_encoder_is_taken_and_a_changed_one_refused(module, tmp_path):
    from transformers import AutoModel, AutoTokenizer

    network, folder, model = AutoModel.from_pretrained(ENCODER), tmp_path / "e", tmp_path / "m"
    network.save_pretrained(folder)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(folder)
    output_of("train", CLEAN, "--encoder", folder, "-o", model, *QUICK, "--method", "static")
    expected, moved = output_of("parse", model, CLEAN), folder.rename(tmp_path / "moved")
    assert "give its place with --encoder" in refusal("parse", model, CLEAN)
    assert output_of("parse", model, CLEAN, "--encoder", moved) == expected
    network.encoder.layer[0].output.dense.bias.data[0] += 0.01
    network.save_pretrained(moved)
    assert "is not the encoder" in refusal("parse", model, CLEAN, "--encoder", moved)


def test_an_encoders_own_code_is_never_run(module, tmp_path):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "cannot be loaded" in refusal(
        "train", CLEAN, "--encoder", tmp_path, "-o", tmp_path / "m"
    )
    assert not (tmp_path / "ran").exists()
