"""The tokeniser, on the sample and on made-up treebanks that each show one thing."""

import unicodedata
from itertools import pairwise

import numpy as np
import pytest
import regex
from helpers import INPUTS, TEST, TRAIN, edited, output_of, sentence_of
from hypothesis import given, settings
from hypothesis import strategies as st
from test_raw import complaints, rebuilt

import depsearch
from depsearch.learning.segmenting import train_segmenter
from depsearch.tasks.segment.segmenter import LONGEST_SENTENCE, LONGEST_TOKEN
from depsearch.treebank import FORM, MISC, read
from depsearch.treebank.segments import ZERO_WIDTH

EMOJI = ["👩\u200d👩\u200d👧", "👍🏽", "🇭🇺", "1\ufe0f\u20e3", "❤\ufe0f"]
BITS = [*EMOJI, *" \n\xa0\u200b.,'-@/:語ไทaZ9\u0301\u200d", "www.", "a.org", "n't", "한", "क्षि"]
STEMS = [a + b + c for a in "bdkmpt" for b in "aeiou" for c in ("lo", "nu", "ri")]


def cut(segmenter, text):
    """Each sentence's words."""
    starts, ends, sentences, words = segmenter(text, [len(text)])
    tokens = [words.get(i, [text[a:b]]) for i, (a, b) in enumerate(zip(starts, ends, strict=True))]
    return [[w for token in tokens[a:b] for w in token] for a, b in pairwise([0, *sentences])]


def learned(make):
    """From sentences of (form, space after, words) tokens."""
    rng, sentences = np.random.default_rng(0), []
    for _ in range(300):
        tokens = make(rng)
        sentence = sentence_of([0] * sum(len(words) or 1 for _, _, words in tokens))
        at = 0
        for form, spaced, words in tokens:
            misc = "_" if spaced else "SpaceAfter=No"
            if words:
                line = "\t".join([f"{at + 1}-{at + len(words)}", form, *"_" * 7, misc])
                sentence.others.append((at, line))
            for word in words or [form]:
                sentence.words[at][FORM], sentence.words[at][MISC] = word, "_" if words else misc
                at += 1
        sentences.append(sentence)
    return train_segmenter(sentences, 1, 1)


def around(rng, token):
    first, last = rng.choice(STEMS[:60], 2)
    return [(first.title(), True, ()), token, (last, False, ()), (".", True, ())]


@pytest.fixture(scope="module")
def segmenter(parser):
    return parser.model.segmenter


def test_raw_text_is_parsed_as_well_as_its_words(parser):
    text = " ".join(line[9:] for s in read(TEST) for _, line in s.others if "# text" in line)
    scores = depsearch.evaluate(TEST, parser.annotate(text))
    assert min(scores.words_f1, scores.sentences_f1) > 95 and scores.las > 45


@pytest.mark.parametrize("path", sorted((INPUTS / "raw").iterdir()), ids=lambda path: path.stem)
def test_output_is_valid_and_gives_the_text_back(path, model):
    output = output_of("parse", model, path, "--offsets")
    assert rebuilt(output) == [path.read_bytes().decode("utf-8-sig")]
    assert not complaints(unicodedata.normalize("NFC", output))


@settings(max_examples=300)
@given(st.lists(st.sampled_from(BITS) | st.characters(exclude_categories=["Cs"])).map("".join))
def test_tokens_cover_the_text_and_end_between_graphemes(segmenter, text):
    starts, ends, sentences, _ = segmenter(text, [len(text)])
    solid = regex.compile(rf"[^\s\x1c-\x1f{ZERO_WIDTH}]+")
    tokens = [text[a:b] for a, b in zip(starts, ends, strict=True)]
    assert "".join(tokens) == "".join(solid.findall(text))
    assert (ends[:-1] <= starts[1:]).all() and list(sentences[-1:]) == [len(ends)][: len(ends)]
    edges = {c.start() + g.end() for c in solid.finditer(text) for g in regex.finditer(r"\X", c[0])}
    assert edges.issuperset(ends.tolist())


@pytest.mark.parametrize(
    "token", ["https://a.org/x?y=1&z=(2)", "a.b@c.co.uk", "example.com", *EMOJI]
)
def test_addresses_and_emoji_are_whole_for_any_model(segmenter, token):
    assert cut(segmenter, f"We saw {token}, and {token}.")[0] == [
        "We",
        "saw",
        token,
        ",",
        "and",
        token,
        ".",
    ]


@pytest.mark.parametrize("unit", ["word ", "a", "語", "e\u0301", "!?"])
def test_endless_text_is_cut_within_the_limits(segmenter, unit):
    starts, ends, sentences, _ = segmenter(text := unit * 20_000, [len(text)])
    assert (ends - starts).max() <= LONGEST_TOKEN
    assert np.diff(sentences, prepend=0).max() <= LONGEST_SENTENCE


def test_a_treebank_without_spacing_still_gives_a_sensible_tokeniser(caplog):
    sentences = edited(TRAIN, {MISC: "_"})
    for sentence in sentences:
        sentence.others.clear()
    assert cut(train_segmenter(sentences, 1, 1), "We left (early), I think. It rains!") == [
        ["We", "left", "(", "early", ")", ",", "I", "think", "."],
        ["It", "rains", "!"],
    ]
    assert "no `# text` or SpaceAfter" in caplog.text


def test_multiword_tokens_are_learned_by_heart_and_by_suffix():
    def token(rng):
        stem = rng.choice(STEMS[:60])
        return [("du", True, ("de", "le")), (f"{stem}que", True, (stem, "que")), (stem, True, ())][
            rng.integers(3)
        ]

    segmenter = learned(lambda rng: around(rng, token(rng)))
    assert cut(segmenter, "Balo du kanu. Balo turique kanu.") == [
        ["Balo", "de", "le", "kanu", "."],
        ["Balo", "turi", "que", "kanu", "."],
    ]


def test_words_with_spaces():
    segmenter = learned(
        lambda rng: around(rng, (rng.choice(["ha noi", "sai gon", "hue"]), True, ()))
    )
    assert cut(segmenter, "Balo ha noi kanu.") == [["Balo", "ha noi", "kanu", "."]]


def test_a_script_without_spaces():
    words = ["我们", "今天", "去", "图书馆", "看", "朋友"]
    segmenter = learned(lambda rng: [(w, False, ()) for w in [*rng.choice(words, 5), "。"]])
    assert cut(segmenter, "我们去图书馆。今天看朋友。") == [
        ["我们", "去", "图书馆", "。"],
        ["今天", "看", "朋友", "。"],
    ]
