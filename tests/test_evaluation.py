import json
import subprocess
import sys

import conllu
import numpy as np
import pytest
from helpers import (
    CLEAN,
    DEV,
    INPUTS,
    TEST,
    TRAIN,
    crossing,
    edited,
    output_of,
    random_tree,
    refusal,
    sentence_of,
    write,
)
from udtools import udeval

import depsearch
from depsearch.evaluation.arcs import judge_arcs, relation_ids
from depsearch.treebank import DEPREL, FORM, HEAD, UNKNOWN, UPOS, nonprojective, read


def perturbed(path, share, seed=0):
    rng, sentences = np.random.default_rng(seed), list(read(path))
    labels = ["nsubj", "nsubj:pass", "obl:tmod", "obl", "det", "punct", "case", "own"]
    for sentence in sentences:
        heads = random_tree(rng, len(sentence.words))
        new_tree = rng.random() < share
        for row, head in zip(sentence.words, heads, strict=True):
            row[HEAD] = str(head) if new_tree else row[HEAD]
            row[DEPREL] = rng.choice(labels) if rng.random() < share else row[DEPREL]
    return sentences


def report(*arguments):
    return json.loads(output_of("eval", *arguments, "--json"))


@pytest.mark.parametrize("gold", [TRAIN, INPUTS / "kept/ranges-and-empty-nodes.conllu"])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_scores_equal_the_official_scorers(gold, share, tmp_path):
    system = write(tmp_path / "system", perturbed(gold, share))
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, system)))
    ours = report(gold, system)
    for metric in ("UAS", "LAS", "CLAS"):
        assert ours[metric.lower()] == pytest.approx(100 * official[metric].f1, abs=1e-9)


def validate(path, level):
    code = "import sys; from udtools.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "--lang", "en", "--level", str(level), str(path)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "PASSED" in result.stderr, result.stderr


def test_the_official_validator_accepts_the_sample_and_its_parse(model, tmp_path):
    validate(write(tmp_path / "all", [s for path in (TRAIN, DEV, TEST) for s in read(path)]), 5)
    output_of("parse", model, TRAIN, DEV, TEST, "--confidence", "-o", tmp_path / "parsed")
    validate(tmp_path / "parsed", 2)


@pytest.fixture
def flawed(tmp_path):
    """Of 10 words: a full stop with the wrong head, a wrong label, and another subtype."""
    first, second = read(CLEAN)
    first.words[4][HEAD], second.words[3][DEPREL], second.words[0][DEPREL] = "4", "obl", "nsubj:x"
    return write(tmp_path / "flawed", [first, second])


def test_the_rule_for_a_right_arc():
    relations = relation_ids(["nmod", "nmod:poss", "_", "obj"])
    cases = {  # gold's head and label, then the system's: scored, attached, labelled
        (2, 0, 2, 1): [True, True, True],
        (2, 0, 2, 3): [True, True, False],
        (2, 0, 1, 0): [True, False, False],
        (2, 2, 2, 0): [True, True, True],
        (2, UNKNOWN, 2, 0): [True, True, True],
        (2, 0, 2, 2): [True, True, False],
        (UNKNOWN, 0, UNKNOWN, 0): [False, False, False],
    }
    gold_heads, gold_labels, heads, labels = np.transpose(list(cases))
    verdicts = judge_arcs(gold_heads, relations[gold_labels], heads, relations[labels])
    assert np.transpose(verdicts).tolist() == list(cases.values())


def test_options(flawed):
    def scores(*options):
        return [report(CLEAN, flawed, *options)[key] for key in ("uas", "las", "words")]

    assert scores() == [90, 80, 10]
    assert scores("--subtypes") == [90, 70, 10]
    assert scores("--no-punct") == [100, 87.5, 8]
    assert output_of("evaluate", CLEAN, flawed) == "UAS   90.00\nLAS   80.00\nCLAS  85.71\n"


def test_breakdown(flawed):
    found = report(CLEAN, flawed, "--breakdown")
    assert found["by_relation"]["punct"] == {
        "gold": 2, "system": 2, "precision": 50, "recall": 50, "f1": 50,
    }  # fmt: skip
    assert found["by_arc_length"]["2"] == {"words": 2, "uas": 50, "las": 0}
    assert found["by_sentence_length"] == {"1-10": {"words": 10, "uas": 90, "las": 80}}
    assert found["confusions"] == [{"gold": "obj", "system": "obl", "count": 1}]
    path = INPUTS / "trains/crossing-arcs.conllu"
    assert report(path, path, "--breakdown")["by_projectivity"]["non-projective"]["words"] == 1
    assert "taken for" in output_of("eval", CLEAN, CLEAN, "--breakdown")


def test_projectivity_follows_its_definition():
    rng = np.random.default_rng(0)
    for heads in (random_tree(rng, 9) for _ in range(200)):
        assert nonprojective(heads) == crossing(heads)


def test_the_bootstrap_interval_is_as_wide_as_theory_says(tmp_path):
    right, wrong = sentence_of([0, 1]), sentence_of([2, 0])
    gold = write(tmp_path / "gold", [right] * 400)
    half = write(tmp_path / "half", [right, wrong] * 200)
    found = report(gold, half, gold)
    assert (found["a"]["las"], found["b"]["las"]) == (50, 100)
    expected = {"difference": 50, "low": 50 - 1.96 * 2.5, "high": 50 + 1.96 * 2.5}
    assert found["difference"]["las"] == pytest.approx(expected, abs=0.5)
    # Paired: a system differs from itself in no sample.
    assert report(gold, half, half)["difference"]["las"] == {"difference": 0, "low": 0, "high": 0}
    assert "95% interval" in output_of("eval", gold, half, gold)


def test_files_with_other_words_are_refused_at_the_first_place(tmp_path):
    first, second = read(CLEAN)
    assert "ends after sentence 1" in refusal("eval", CLEAN, write(tmp_path / "short", [first]))
    second.words[2][FORM] = "cold"
    message = refusal("eval", CLEAN, other := write(tmp_path / "other", [first, second]))
    assert f"{CLEAN}:13 (sent_id b) has `warm`" in message
    assert f"{other}:13 (sent_id b) has `cold`" in message
    first.words.pop()
    assert "the sentence's end" in refusal("eval", CLEAN, write(other, [first, second]))


def test_unknown_gold_heads_are_not_scored_and_an_unparsed_file_is_refused(tmp_path):
    assert report(INPUTS / "trains/partly-annotated.conllu", CLEAN)["words"] == 8
    unparsed = write(tmp_path / "unparsed", edited(CLEAN, {HEAD: "_"}))
    assert "been parsed" in refusal("eval", CLEAN, unparsed)


def test_evaluate_takes_token_lists(flawed):
    assert depsearch.evaluate(CLEAN, conllu.parse(flawed.read_text("utf-8"))).las == 80


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["eval", CLEAN, CLEAN]])
def test_help_and_eval_never_import_numba(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "depsearch", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert " click" in result.stderr and " numba" not in result.stderr


def annotated(forms, tags, labels):
    """A sentence whose second word heads the others."""
    sentence = sentence_of([2, 0] + [2] * (len(forms.split()) - 2))
    for row, *cells in zip(sentence.words, *map(str.split, (forms, tags, labels)), strict=True):
        row[FORM], row[UPOS], row[DEPREL] = cells
    return sentence


@pytest.mark.parametrize(
    ("tags", "labels"),
    [
        ("NNS VBP IN `` NN .", "SBJ ROOT ADV P PMOD P"),
        ("N V R Z N Z", "Sb Pred AuxP AuxG Adv AuxK"),
        ("_ _ _ _ _ _", "SBJ ROOT ADV P PMOD P"),
        ("NNS VBP IN `` NN .", "nsubj root prep dep pobj dep"),
        ("NNS VBP IN `` NN .", "_ _ _ _ _ _"),
    ],
)
def test_other_schemes_have_punctuation_but_no_clas(tags, labels, tmp_path):
    sentence = annotated("Dogs bark at `` night …", tags, labels)
    gold = write(tmp_path / "gold", [sentence])
    sentence.words[3][HEAD] = sentence.words[5][HEAD] = "5"
    system = write(tmp_path / "system", [sentence])
    found = report(gold, system, "--no-punct")
    assert (found["las"], found["words"], found["clas"]) == (100, 4, None)
    assert "clas" not in report(gold, system, gold)["difference"]
    assert "CLAS" not in output_of("eval", gold, system, gold)


@pytest.mark.parametrize(
    ("forms", "tags", "labels", "words"),
    [
        ("% rose + .", "SYM VERB PUNCT X", "nsubj root dep punct", 2),
        ("% rose + .", "_ _ _ _", "nsubj root punct punct", 2),
        ("% rose + .", "SYM VERB PUNCT PUNCT", "_ _ _ _", 2),
        ("_ _ _ _", "N V N Z", "Sb Pred Obj Adv", 4),
    ],
)
def test_the_form_does_not_overrule_ud_annotation(forms, tags, labels, words):
    gold = [annotated(forms, tags, labels)]
    assert depsearch.evaluate(gold, gold, punctuation=False).words == words


def test_a_stray_label_leaves_a_treebank_ud():
    gold = list(read(TRAIN))
    gold[0].words[0][DEPREL] = "nsbuj"
    assert depsearch.evaluate(gold, gold).clas == 100
