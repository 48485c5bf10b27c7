"""The loop of someone who builds a treebank: audit, select, figures, and Python."""

import json
import re
import shutil
import subprocess

import conllu
import numpy as np
import pytest
from helpers import CLEAN, DEV, TEST, TRAIN, edited, forms_of, output_of, refusal, write

import depsearch
from depsearch.studies.audit import folds_of
from depsearch.treebank import DEPREL, FEATS, FORM, LEMMA, MISC, UPOS, XPOS, read
from depsearch.treebank.columns import Treebank
from depsearch.treebank.misc import confidence_in

UNTAGGED = dict.fromkeys([LEMMA, UPOS, XPOS, FEATS], "_")
ODD = ["<script>document.title='run'</script>", r"\input{missing}", "50%&$#_^^M~", "[a],b=c--", "}"]


def test_audit_finds_planted_slips(tmp_path):
    sentences, planted = list(read(TRAIN)), set()
    for sentence in sentences[::30]:
        row = next(row for row in sentence.words if row[DEPREL] == "punct")
        row[DEPREL] = "nsubj"
        planted.add((sentence.sent_id, int(row[0])))
    arguments = (
        write(tmp_path / "t", sentences),
        "--folds",
        2,
        "--top",
        60,
        "-o",
        tmp_path / "a.html",
    )
    report = json.loads(output_of("audit", *arguments, "--json"))
    assert planted <= {(each["sent_id"], each["id"]) for each in report["suspects"]}
    assert 60 < report["las_interval"][0] < report["las"] < report["las_interval"][1] < 100
    assert (tmp_path / "a.html").read_text("utf-8").count("proposed arcs") == 60


def test_folds_keep_documents_whole(tmp_path):
    sentences = [s for s in read(TRAIN) if not any("newdoc" in line for _, line in s.others)][:70]
    plain = folds_of(Treebank.read([write(tmp_path / "t", sentences)], 100), 3)
    assert (np.diff(plain) >= 0).all() and set(plain) == {0, 1, 2}
    for sentence in sentences[::7]:
        sentence.others.insert(0, (0, "# newdoc"))
    folds = folds_of(Treebank.read([write(tmp_path / "t", sentences)], 100), 3).reshape(-1, 7)
    assert (folds == folds[:, :1]).all() and set(folds.ravel()) == {0, 1, 2}


def test_select_takes_doubtful_sentences_without_near_duplicates(model, tmp_path):
    twins = edited(TEST, UNTAGGED)
    for twin in twins:
        twin.words[-1][FORM] = "!!"
    pool = write(tmp_path / "pool", [*edited(TRAIN, UNTAGGED), *edited(TEST, UNTAGGED) * 2, *twins])
    output_of("select", model, pool, "--words", 80, "-o", tmp_path / "out")
    chosen = [tuple(forms[:-1]) for forms in forms_of(tmp_path / "out")]
    long = [forms for forms in chosen if len(forms) > 5]
    assert 70 < sum(map(len, forms_of(tmp_path / "out"))) <= 80 and len(set(long)) == len(long)
    assert np.mean([forms in {tuple(f[:-1]) for f in forms_of(TEST)} for forms in chosen]) > 0.7
    assert all(confidence_in(c) is not None for s in read(tmp_path / "out") for c in s.column(MISC))
    raw = output_of("select", model, "-", "--words", 9, "--input-format", "raw", input="We wait.")
    assert "\tPRON\t" in raw and "newdoc" not in raw


def test_a_kept_arc_gets_the_models_own_belief(model):
    first, _ = read(CLEAN)
    first.words[0][DEPREL], first.words[3][DEPREL] = "obj", "unheard-of"
    output = output_of("parse", model, "--keep-annotated", "--confidence", input=str(first))
    wrong, right, _, unknown, _ = map(float, re.findall("Confidence=(.*)", output))
    assert max(wrong, unknown) < 0.2 and 0.6 < right < 1


def test_show_picks_sentences(model, tmp_path):
    def titles(*options):
        shown = output_of("show", tmp_path / "p", *options)
        return [tree.partition("\n")[0] for tree in shown.split("\n\n")[:-1]]

    output_of("parse", model, TEST, "--confidence", "-o", tmp_path / "p")
    parsed, every = list(read(tmp_path / "p")), titles()
    assert titles("--sentence", every[4], "--sentence", 2) == [every[1], every[4]]
    wrong = [
        a.sent_id
        for a, b in zip(parsed, read(TEST), strict=True)
        if depsearch.evaluate([b], [a]).las < 100
    ]
    assert titles("--errors", "--gold", TEST) == wrong != every
    unsure = [s.sent_id for s in parsed if min(map(confidence_in, s.column(MISC))) < 0.5]
    assert titles("--below", 0.5) == unsure != every
    assert "no sentence 99" in refusal("show", TEST, "--sentence", 99)
    assert "--confidence" in refusal("show", TEST, "--below", 0.5)


@pytest.fixture
def odd(tmp_path):
    first, second = read(CLEAN)
    for row, text in zip(first.words, ODD, strict=True):
        row[FORM] = row[DEPREL] = text
    first.others[0] = 0, r"# sent_id = ^^M\\input{missing}"
    return write(tmp_path / "odd", [first, second])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX with tikz-dependency")
def test_the_latex_compiles_and_text_stays_text(odd, tmp_path):
    output_of("show", odd, "-o", tmp_path / "t.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    if "tikz-dependency.sty' not found" in result.stdout:
        pytest.skip("needs tikz-dependency")
    assert "(2 pages" in result.stdout, result.stdout[-2000:]


def test_train_takes_tokenlists():
    train, dev = (conllu.parse(path.read_text("utf-8")) for path in (TRAIN, DEV))
    ours, theirs = (
        depsearch.train(*data, preset="fast", epochs=2).model
        for data in [(iter(train), dev), (TRAIN, DEV)]
    )
    assert ours.record["dev"]["las"] == theirs.record["dev"]["las"]
    for a, b in [
        (ours.network, theirs.network),
        (ours.segmenter.network, theirs.segmenter.network),
    ]:
        assert all((weight == b.weights[name]).all() for name, weight in a.weights.items())


def test_a_result_draws_itself(parser):
    for tree in (next(parser.annotate("We <b>wait.")), next(parser.parse([["We", "<", "wait"]]))):
        assert tree._repr_svg_().count('class="form"') == len(tree) and "&lt;" in tree._repr_svg_()


def test_a_model_is_a_spacy_pipeline(model, parser, tmp_path):
    spacy = pytest.importorskip("spacy")
    import depsearch.spacy

    depsearch.spacy.load(model).to_disk(tmp_path / "nlp")
    nlp = spacy.load(tmp_path / "nlp")
    doc = nlp(text := " The ferry leaves at noon.\n\nWe  bought bread.")
    assert (
        doc.text == text
        and len(list(doc.sents)) == 2
        and nlp("").text == ""
        and nlp(" ").text == " "
    )
    ours = [
        (t["form"], t["lemma"], t["upos"], s[t["head"] - 1]["form"] if t["head"] else t["form"])
        for s in parser.annotate(text)
        for t in s
    ]
    assert [(t.text, t.lemma_, t.pos_, t.head.text) for t in doc if not t.is_space] == ours
    matcher = spacy.matcher.DependencyMatcher(nlp.vocab)
    subject = {"LEFT_ID": "v", "REL_OP": ">", "RIGHT_ID": "s", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    matcher.add("subject", [[{"RIGHT_ID": "v", "RIGHT_ATTRS": {"DEP": "ROOT"}}, subject]])
    assert [doc[found[1]].text for _, found in matcher(doc)] == ["ferry", "We"]
    assert "nsubj" in spacy.displacy.render(doc)
