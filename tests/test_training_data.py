"""What a treebank, its dev file and a starting model must not do to the result."""

import logging

import conllu
import numpy as np
import pytest
from helpers import CLEAN, DEV, INPUTS, TEST, TRAIN, edited, output_of, refusal, sentence_of, write

import depsearch
from depsearch import Parser
from depsearch.learning import fine_tuning
from depsearch.learning.data import Data
from depsearch.learning.dev import is_surely_ahead
from depsearch.learning.run import Run
from depsearch.network.optimiser import Hyperparameters
from depsearch.options import resolve
from depsearch.pipeline.model import Model
from depsearch.runtime import release
from depsearch.tasks.parse import task as parsing
from depsearch.treebank import DEPREL, FEATS, FORM, HEAD, LEMMA, MISC, UPOS, XPOS, Sentence, read
from depsearch.treebank.table import Rows

UNTAGGED = dict.fromkeys([LEMMA, UPOS, XPOS, FEATS], "_")


def trained(treebank, dev=None, **options):
    options = {"preset": "fast", "epochs": 6, "parser_only": True, "threads": 1} | options
    return depsearch.train(treebank, dev, **options).model


def weights_of(model):
    return {name: weight.tobytes() for name, weight in model.network.weights.items()}


def parsed(model, sentences, *options):
    text = output_of("parse", model, *options, input="".join(map(str, sentences)))
    return [
        [line.split("\t") for line in s.split("\n") if line[:1].isdigit()]
        for s in text.split("\n\n")[:-1]
    ]


def column(sentences, index):
    return [row[index] for rows in sentences for row in rows]


def test_sentences_without_annotation_change_nothing(tmp_path):
    padded = write(tmp_path / "t", [*read(TRAIN), *edited(TEST, {HEAD: "_", DEPREL: "_"}) * 30])
    assert weights_of(trained(padded, epochs=None)) == weights_of(trained(TRAIN, epochs=None))


def test_a_dev_file_counts_only_where_it_is_new(tmp_path):
    overlapping = write(tmp_path / "dev", [*read(TRAIN), *read(DEV)])
    ours, clean = trained(TRAIN, overlapping), trained(TRAIN, DEV)
    assert ours.record["dev"]["las"] == clean.record["dev"]["las"]
    assert ours.parsing.calibration == clean.parsing.calibration
    assert trained(TRAIN, TRAIN).to_bytes() == trained(TRAIN).to_bytes()


def test_a_tiny_dev_file_neither_picks_the_epoch_nor_sets_the_confidence():
    ours, alone = trained(TRAIN, CLEAN, epochs=30), trained(TRAIN, epochs=30)
    assert weights_of(ours) == weights_of(alone)
    for kind, coefficients in alone.parsing.calibration.items():
        assert ours.parsing.calibration[kind] == pytest.approx(coefficients, abs=0.25)


def test_only_a_sure_lead_counts():
    assert is_surely_ahead(np.full(40, 5), np.full(40, 4))
    assert not is_surely_ahead(np.full(8, 50), np.zeros(8, int))


def test_dev_is_scored_without_tags_too(model):
    bare = conllu.parse("".join(map(str, edited(DEV, UNTAGGED))))
    parser = Parser.load(model)
    assert (
        parser.model.record["dev"]["untagged_las"]
        == depsearch.evaluate(DEV, parser.parse(bare)).las
    )


@pytest.mark.parametrize(("label", "is_slip"), [("nsbuj", True), ("Nsubj", True), ("csubj", False)])
def test_a_slip_of_a_label_is_pointed_out_and_not_learned(label, is_slip, tmp_path, caplog):
    sentences = list(read(TRAIN))
    next(row for s in sentences for row in s.words if row[DEPREL] == "nsubj")[DEPREL] = label
    labels = trained(write(tmp_path / "t", sentences), epochs=1).parsing.labels
    assert (label not in labels) == ("a slip for `nsubj`" in caplog.text) == is_slip


def test_a_final_stop_is_never_learned_as_the_root(tmp_path):
    output_of(
        "train", path := INPUTS / "trains/full-stop-as-second-root.conllu", "-o", tmp_path / "m"
    )
    rows = [row for rows in parsed(tmp_path / "m", read(path)) for row in rows]
    assert [row[FORM] for row in rows if row[HEAD] == "0"] == ["opens", "bought"]


def test_train_says_what_a_treebank_lacks(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    assert not trained(INPUTS / "trains/words-withheld.conllu", parser_only=False).segmenter
    assert "words are withheld" in caplog.text
    model = trained(
        write(tmp_path / "t", edited(TRAIN, {LEMMA: "_", XPOS: "_"})), parser_only=False
    )
    assert "no LEMMA or XPOS" in caplog.text and model.tagged_columns == [UPOS, FEATS]


def test_typographic_variants_look_up_alike(parser):
    def features(*forms):
        rows = Rows([Sentence.of_forms("", 0, list(forms))])
        return parser.vocabulary.encode(rows.given).tolist()

    assert features("n\u2019t", "\u201c", "``", "\u2013", "\ufb01sh", "fer\xadry") == features(
        "n't", '"', '"', "-", "fish", "ferry"
    )


def test_a_sentences_tree_does_not_hang_on_its_neighbours(model):
    foreign = edited(TRAIN, {UPOS: "Nomen", XPOS: "n-s", FEATS: "Kasus=Nom"})
    alone = parsed(model, good := list(read(TEST)), "--confidence")
    assert parsed(model, [*foreign, *good], "--confidence")[-len(good) :] == alone
    assert [parsed(model, [sentence], "--confidence")[0] for sentence in good] == alone


def test_an_old_confidence_does_not_survive_a_new_parse(model):
    sentences = edited(CLEAN, {MISC: "Confidence=0.123|Mine=1"})
    assert set(column(parsed(model, sentences), MISC)) == {"Mine=1"}


def test_its_own_tags_do_not_make_a_model_surer(model):
    once = parsed(model, sentences := edited(TEST, UNTAGGED), "--tag", "--confidence")
    for sentence, rows in zip(sentences, once, strict=True):
        sentence.words[:] = rows
    twice = parsed(model, sentences, "--confidence")
    same = [
        (a[MISC], b[MISC])
        for rows in zip(once, twice, strict=True)
        for a, b in zip(*rows, strict=True)
        if a[HEAD : DEPREL + 1] == b[HEAD : DEPREL + 1]
    ]
    assert len(same) > 100 and all(a == b for a, b in same)


def test_init_keeps_the_method_the_beam_and_the_calibration(tmp_path):
    (start := trained(TRAIN, DEV, method="beam", beam=3, epochs=20)).save(tmp_path / "m")
    tuned = depsearch.train(CLEAN, init=tmp_path / "m").model
    assert (tuned.options["method"], tuned.parsing.beam) == ("beam", 3)
    assert tuned.parsing.calibration == start.parsing.calibration


def test_init_takes_small_steps_only_to_guard_what_it_knows(model, tmp_path):
    def steps(path):
        return Run(
            Data.read([path]), resolve({"preset": "fast"}), Model.load(model)
        ).learner.hyperparameters

    chains = write(tmp_path / "t", [sentence_of([0, 1, 2, 3, 4, 5], "other")] * 5)
    assert steps(CLEAN) == fine_tuning.GENTLE
    assert steps(TRAIN) == steps(chains) == Hyperparameters()


def test_init_never_ends_worse_on_dev_than_it_began(model, tmp_path):
    nonsense = write(tmp_path / "t", edited(TRAIN, {DEPREL: "dep"}))
    tuned = depsearch.train(nonsense, DEV, init=model, epochs=8).model
    before = Parser.load(model).model.record["dev"]
    assert all(tuned.record["dev"][key] >= before[key] for key in ("las", "untagged_las"))


def test_init_obeys_the_limit_on_labels(model, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "MAX_LABELS", len(Parser.load(model).model.parsing.labels))
    new = write(tmp_path / "t", [sentence_of([0, 1, 1], "novel")])
    assert "past the limit" in refusal("train", new, "--init", model, "-o", tmp_path / "m")


def test_another_release_does_not_resume(tmp_path, monkeypatch):
    def identity():
        return Run(Data.read([CLEAN]), resolve({"preset": "fast"})).identity

    ours = identity()
    monkeypatch.setattr(release, "fingerprint", lambda *_: "other")
    assert [what for what, value in identity().items() if value != ours[what]] == [
        "another release"
    ]


def test_a_model_of_format_1_is_a_start_like_any_other():
    old = INPUTS.parent / "models/format-1.model"
    tuned = depsearch.train(TRAIN, init=old, epochs=2).model
    assert tuned.segmenter and tuned.tagged_columns == [LEMMA, UPOS, XPOS, FEATS]
