import io
import json
import random
import subprocess
import sys
from dataclasses import asdict
from itertools import pairwise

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
from hypothesis import given, settings
from hypothesis import strategies as st
from udtools import udeval

import depsearch
from depsearch.evaluation.arcs import judge_arcs, relation_ids
from depsearch.evaluation.columns import numberings_for
from depsearch.evaluation.scanner import Scanner
from depsearch.treebank import (
    DEPREL,
    FEATS,
    FORM,
    HEAD,
    LEMMA,
    UNKNOWN,
    UPOS,
    XPOS,
    Sentence,
    nonprojective,
    read,
)
from depsearch.treebank.reader import passages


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
    assert official_scores(read(gold), read(system)).items() <= report(gold, system).items()


def official_scores(*sides):
    files = (io.StringIO("".join(map(str, side))) for side in sides)
    scores = udeval.evaluate(*(udeval.load_conllu(file, "", {}) for file in files))
    return {
        name.lower() + "_f1" * (name in ("Tokens", "Sentences", "Words")): 100 * score.f1
        for name, score in scores.items()
        if name not in ("ELAS", "EULAS")
    }


def tokenised(*tokens):
    """A sentence of tokens such as `a`, or `du=de+le`, in which each word heads the next."""
    forms, ranges = [], []
    for token in tokens:
        surface, _, words = token.partition("=")
        before = len(forms)
        forms += (words or surface).split("+")
        if words:
            ranges.append((before, f"{before + 1}-{len(forms)}\t{surface}" + "\t_" * 8))
    sentence = Sentence.of_forms("test", 1, forms)
    for head, row in enumerate(sentence.words):
        row[UPOS], row[HEAD], row[DEPREL] = "X", str(head), "dep" if head else "root"
    sentence.others = ranges
    return sentence


def random_analysis(text, seed, noise):
    """Each choice is made by its place in the text, so that noise changes only some of them."""

    def choose(options, *place):
        own = noise.random() < share
        return (noise if own else random.Random(f"{seed}{place}")).choice(options)

    def token(start, end):
        surface = choose(["", "", " "], "space", start).join(text[start:end])
        size = choose([0, 0, 0, 0, 1, 2, 2, 3], "size", start)
        words = [choose(["a", "A", "b", "ab", "a b"], "word", start, i) for i in range(size)]
        return f"{surface}={'+'.join(words)}"

    share = noise.choice([0, 0.03, 0.2, 1])
    cuts = [0, *(i for i in range(1, len(text)) if choose([0, 1, 1], "token", i)), len(text)]
    ends = [i for i in cuts[1:-1] if choose([1, 0, 0, 0, 0, 0], "sentence", i)]
    cells = {
        LEMMA: ["_", "x", "y"],
        UPOS: ["NOUN", "ADP"],
        XPOS: ["_", "N"],
        FEATS: ["_", "Typo=Yes", "Case=Nom|Number=Sing", "Number=Sing|Own=1|Case=Nom"],
        DEPREL: ["nmod", "nmod:poss", "obj", "case", "det", "punct"],
    }
    for first, end in pairwise([0, *ends, len(text)]):
        sentence = tokenised(*(token(a, b) for a, b in pairwise(cuts) if first <= a < end))
        for i, row in enumerate(sentence.words):
            row[HEAD] = str(max(i - choose([0, 0, 1], "head", first, i), min(i, 1)))
            for column, options in cells.items():
                row[column] = choose(options, column, first, i)
        sentence.words[0][DEPREL] = "root"
        yield sentence


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_all_measures_are_official_however_the_text_is_split(seed):
    noise = random.Random(seed)
    text = noise.choices("aab", k=noise.randint(1, 30))
    gold, system = (list(random_analysis(text, seed, noise)) for _ in range(2))
    official = official_scores(gold, system)
    for side in (system, conllu.parse("".join(map(str, system)))):
        assert official.items() <= asdict(depsearch.evaluate(gold, side)).items()


def outcome(gold, system, path):
    try:
        return depsearch.evaluate(gold, system)
    except depsearch.DepsearchError as error:
        return str(error).replace("the system input", str(path))


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_the_scanner_gives_what_the_reader_gives(tmp_path, seed):
    """With one cell or line of a file changed, a path has the scores or the error of its rows."""
    noise = random.Random(seed)
    gold = list(random_analysis(noise.choices("aab", k=12), seed, noise))
    for number, sentence in enumerate(gold):
        sentence.others.insert(0, (0, f"# sent_id = {number}"))
    rows = [line.split("\t") for line in "".join(map(str, gold)).split("\n")]
    row = noise.choice(rows)
    cells = ["", "_", "0", "1", "2", "01", "1000", "1-2", "2-9", "2-1", "1.1", "#", "b", "\t", "\n"]
    row[min(noise.choice([0, 0, FORM, HEAD, HEAD, DEPREL]), len(row) - 1)] = noise.choice(cells)
    (path := tmp_path / "system").write_text("\n".join(map("\t".join, rows)), "utf-8")
    assert outcome(gold, path, path) == outcome(gold, read(path), path)


def test_the_quotes_of_a_spreadsheet_are_not_scanned_as_text(tmp_path):
    first, second = read(CLEAN)
    second.words[0][FORM] = '"We"'
    first.others.insert(0, (0, "ID\tFORM"))
    rows = [first, *[second] * 2000]
    quoted = write(tmp_path / "quoted", rows)
    second.words[0][FORM] = "We"
    assert depsearch.evaluate(rows, quoted).las == 100


def test_plain_conllu_takes_the_short_cut():
    scanner = Scanner(numberings_for(subtypes=False))
    for path in (TRAIN, INPUTS / "kept/ranges-and-empty-nodes.conllu"):
        assert all(map(scanner.scan, passages(path, 100)))


def test_a_span_of_thousands_of_words_is_aligned():
    gold, system = (tokenised("ab=" + "+".join(pair * 2500)) for pair in ("ab", "ba"))
    assert depsearch.evaluate([gold], [system]).words_f1 == pytest.approx(100 * 4999 / 5000)


@pytest.mark.parametrize("ranges", [[], ["2-3\tDU"], ["2-9\tdu"], ["2-1\tdu"], ["2-3\tdu"] * 2])
def test_the_same_words_are_scored_whatever_their_multiword_tokens(ranges):
    gold, system = tokenised("fin", "du=de+le", "jour"), tokenised("fin", "de", "le", "jour")
    system.others = [(1, line) for line in ranges]
    scores = depsearch.evaluate([gold], [system])
    assert scores.las == scores.words_f1 == scores.sentences_f1 == 100
    has_token = any(line.startswith("2-3") for line in ranges)
    assert scores.tokens_f1 == pytest.approx(100 if has_token else 400 / 7)


def test_accents_are_normalised_wherever_the_tokens_end():
    gold, system = tokenised("thé", "việt"), tokenised("the\u0301", "vie\u0302", "\u0323t")
    gold.words[0][LEMMA], system.words[0][LEMMA] = "thé", "the\u0301"
    scores = depsearch.evaluate([gold], [system])
    assert scores.words_f1 == scores.lemmas == 40


def test_options_when_the_tokens_differ(tmp_path):
    gold = [tokenised("a", "b", "cd", "..."), tokenised("e", "fg")]
    system = [tokenised("a", "b", "c", "d", ".", "..", "e", "f", "g")]
    gold[0].words[3][DEPREL], gold[0].words[1][DEPREL] = "punct", "_"
    gold[1].words[1][HEAD], system[0].words[0][DEPREL] = "_", "root:x"
    paths = write(tmp_path / "gold", gold), write(tmp_path / "system", system)
    # `a` and `b` are right. `fg`, and so `f` and `g`, are never scored.
    for options, right, words in [
        ([], 2, 5 + 7),
        (["--no-punct"], 2, 4 + 5),
        (["--subtypes"], 1, 12),
    ]:
        assert report(*paths, *options)["las"] == pytest.approx(200 * right / words)
    found = report(*paths, "--breakdown")
    assert (found["words"], found["sentences"], found["sentences_f1"]) == (5, 2, 0)
    assert found["by_sentence_length"] == {"1-10": {"words": 5, "uas": 40, "las": 40}}
    assert [found["by_relation"]["dep"][side] for side in ("gold", "system")] == [2, 6]
    assert found["confusions"] == [{"gold": "root", "system": "dep", "count": 1}]
    # A sample may be the first gold sentence twice, or the second.
    lead = json.loads(output_of("eval", paths[0], "-", paths[0], "--json", input=str(system[0])))
    expected = {"difference": 200 / 3, "low": 60, "high": 100}
    assert lead["difference"]["las"] == pytest.approx(expected)


def test_columns_that_a_treebank_lacks_are_not_scored():
    scores = depsearch.evaluate(edited(CLEAN, {UPOS: "_", LEMMA: "_"}), CLEAN)
    assert scores.upos is scores.alltags is scores.lemmas is scores.mlas is scores.blex is None
    assert scores.xpos == scores.ufeats == scores.clas == 100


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
    assert output_of("evaluate", CLEAN, flawed).startswith(
        "UAS   90.00\nLAS   80.00\nCLAS  85.71\n"
    )
    assert len(dict(map(str.split, output_of("eval", CLEAN, flawed).splitlines()))) == 13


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


def test_files_with_other_text_are_refused_at_the_first_place(tmp_path):
    first, second = read(CLEAN)
    assert "ends after sentence 1" in refusal("eval", CLEAN, write(tmp_path / "short", [first]))
    second.words[2][FORM] = "cold"
    message = refusal("eval", CLEAN, other := write(tmp_path / "other", [first, second]))
    assert f"{CLEAN}:13 (sent_id b) has `warm`" in message
    assert f"{other}:13 (sent_id b) has `cold`" in message
    first.words.pop()
    assert ":10 (sent_id b) has `We`" in refusal("eval", CLEAN, write(other, [first, second]))
    assert "holds no sentences" in refusal("eval", CLEAN, write(other, []))


@pytest.mark.parametrize(
    ("tokens", "ours", "theirs"),
    [
        ("de le jour au=à+la", ":7 has `le`", ":6 has `la`"),
        ("de le jou au=à+le", ":4 has `jour`", ":3 has `jou`"),
        ("du=d+u jour en", ":5 has `au`", ":5 has `en`"),
    ],
)
def test_the_place_is_the_first_that_multiword_tokens_do_not_explain(
    tokens, ours, theirs, tmp_path
):
    gold = write(tmp_path / "gold", [tokenised("du=de+le", "jour", "au=à+le")])
    message = refusal("eval", gold, write(tmp_path / "system", [tokenised(*tokens.split())]))
    assert f"gold{ours}" in message and f"system{theirs}" in message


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
