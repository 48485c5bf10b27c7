"""On a made-up language, whose rules are known."""

from itertools import product

import numpy as np
import pytest
from helpers import TRAIN, edited, output_of, sentence_of, write
from hypothesis import given
from hypothesis import strategies as st

import depsearch
from depsearch.tasks.lemmatise.candidates import Endings
from depsearch.tasks.lemmatise.edits import Swap, end_swap, start_swap, with_start
from depsearch.treebank import FEATS, FORM, LEMMA, UPOS, XPOS, read

STEMS = ["".join(letters) for letters in product("bdkmpt", "aeiou", "lnrs", "aiu", "fgz")]
NOUNS = {"": "Case=Nom|Number=Sing", "ok": "Case=Nom|Number=Plur", "em": "Case=Acc|Number=Sing"}
COLUMNS = [LEMMA, UPOS, XPOS, FEATS]


def sentence(rng, stems):
    """A name, a noun, a verb with a prefix and a suffix, and an irregular particle."""
    name, noun, verb = rng.choice(stems, 3)
    ending, made = rng.choice(list(NOUNS)), sentence_of([3, 3, 0, 3])
    words = [
        (f"{name.title()}nak", name.title(), "PROPN", "P", "Case=Dat"),
        (noun + ending, noun, "NOUN", "N", NOUNS[ending]),
        (f"ge{verb}t", f"{verb}en", "VERB", "V", "Tense=Past"),
        ("went", "go", "PART", "T", "_"),
    ]
    for row, cells in zip(made.words, words, strict=True):
        row[FORM : FEATS + 1] = cells
    return made


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    """A model, and sentences whose stems it never saw."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("language")
    seen, new = np.split(rng.permutation(STEMS), 2)
    treebank = write(folder / "train", [sentence(rng, seen) for _ in range(300)])
    depsearch.train(treebank, output=folder / "m", preset="fast", epochs=15)
    return folder / "m", write(folder / "test", [sentence(rng, new) for _ in range(50)])


def tagged(model, sentences, tmp_path):
    output_of("parse", model, write(tmp_path / "in", sentences), "--tag", "-o", tmp_path / "out")
    return list(read(tmp_path / "out"))


def test_new_words_get_their_lemmas_tags_and_features(language, tmp_path):
    model, gold = language
    scores = depsearch.evaluate(
        gold, tagged(model, edited(gold, dict.fromkeys(COLUMNS, "_")), tmp_path)
    )
    assert min(scores.lemmas, scores.alltags) > 97


@pytest.mark.parametrize("column", [LEMMA, XPOS, FEATS])
def test_a_column_is_filled_only_where_a_sentence_has_none_of_it(column, model, tmp_path):
    sentences = edited(TRAIN, {column: "_"})[:2]
    sentences[0].words[0][column] = "Mine=1"
    first, second = tagged(model, sentences, tmp_path)
    assert first.column(column) == sentences[0].column(column)
    assert set(second.column(column)) != {"_"}
    others = [c for c in COLUMNS if c != column]
    assert list(map(second.column, others)) == list(map(sentences[1].column, others))


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=60), min_size=1))
def test_any_form_gets_a_lemma_that_fits_in_a_cell(parser, forms):
    for token in next(parser.parse([forms], tag=True)):
        assert token["lemma"] and token["lemma"] == " ".join(token["lemma"].split())


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_the_two_swaps_make_the_lemma(form, lemma):
    old, new = end_swap(form := with_start(form, start_swap(form, lemma)), lemma)
    assert form.removesuffix(old) + new == lemma


def test_candidates_come_of_seen_swaps_and_of_known_lemmas():
    endings = Endings({Swap("ies", "y"): 3, Swap("ing", ""): 1}, {"carry": (1, 7), "ca": (1, 7)})
    for form, lemmas in {"flies": {"fly"}, "carrying": {"carry", "ca"}, "dog": set()}.items():
        edits = endings.candidates([form]).edits
        assert sorted(endings.apply([form] * len(edits), edits)) == sorted({form, *lemmas})


def test_parser_only_learns_just_the_parser_and_upos():
    model = depsearch.train(TRAIN, preset="fast", epochs=1, parser_only=True).model
    assert model.tagged_columns == [UPOS] and not model.segmenter
