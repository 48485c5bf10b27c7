import gzip
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from helpers import CLEAN, DEV, INPUTS, QUICK, TRAIN, output_of, refusal, run, sentence_of, write

from depsearch.treebank import DEPREL, FORM, HEAD, read

MARKUP = "<img src=x onerror=alert(1)>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        assert (
            tag not in ("script", "img", "link") and not {"src", "href"} & dict(attributes).keys()
        )
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def with_class(self, *names):
        return [a for _, a in self.tags if set(names) <= set(a.get("class", "").split())]


def test_crossing_arcs_in_the_terminal():
    assert output_of("show", INPUTS / "trains/crossing-arcs.conllu").split("\n")[1:6] == [
        "    ╭───> det   2  1 A",
        "  ╭─┼───> nsubj 3  2 letter",
        "●─┴─│───> root  0  3 came",
        "    │ ╭─> case  5  4 from",
        "    ╰─┴─> nmod  2  5 Oslo",
    ]


def test_errors_are_marked(tmp_path):
    first, second = read(CLEAN)
    first.words[3][HEAD] = "2"
    system = write(tmp_path / "system", [first, second])
    (marked,) = (
        line for line in output_of("show", system, "--gold", CLEAN).split("\n") if "✗" in line
    )
    assert marked.endswith("advmod 2 ✗ gold: 3 advmod  4 early")
    output_of("show", system, "--gold", CLEAN, "-o", tmp_path / "page")
    page = Page(tmp_path / "page")
    assert [len(page.with_class("arc", *kind)) for kind in ([], ["wrong"], ["gold"])] == [11, 1, 1]


def test_gold_with_other_words_is_explained(tmp_path):
    first, second = read(CLEAN)
    first.words[3][FORM] += first.words.pop()[FORM]
    message = refusal("show", write(tmp_path / "system", [first, second]), "--gold", CLEAN)
    assert ":6 (sent_id a) has `early.`" in message and "only over the same words" in message


def test_partial_and_unparsed_sentences_are_drawn(tmp_path):
    for path in (
        INPUTS / "trains/partly-annotated.conllu",
        INPUTS / "parse-only/forms-only.conllu",
    ):
        assert "_  3 warm" in output_of("show", path)
        output_of("show", path, "-o", tmp_path / "page")
        assert len(Page(tmp_path / "page").with_class("word")) == 10


def test_words_stay_text_and_keep_their_direction(tmp_path):
    sentence, hebrew = sentence_of([0, 1]), sentence_of([0, 1])
    sentence.words[0][FORM] = sentence.words[1][DEPREL] = MARKUP
    sentence.words[1][FORM], sentence.others = "\x1b[2J", [(0, f"# sent_id = {MARKUP}")]
    hebrew.words[1][FORM] = word = "שלום"
    path = write(tmp_path / "<img>", [sentence, hebrew])
    assert "\\x1b[2J" in output_of("show", path) and f"\u2068{word}\u2069" in output_of(
        "show", path
    )
    output_of("show", path, "-o", tmp_path / "page")
    page = Page(tmp_path / "page")
    assert page.text.count(MARKUP) == 3
    assert [tree["dir"] for tree in page.with_class("tree")] == ["ltr", "rtl"]


def figure(tmp_path, *arguments):
    output_of("show", *arguments, "-o", tmp_path / "figure.SVG")
    root = ElementTree.parse(tmp_path / "figure.SVG").getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    return root


def of_class(element, name):
    return [each for each in element.iter() if name in each.get("class", "").split()]


def test_svg_stacks_the_trees_and_marks_errors(tmp_path):
    first, second = read(CLEAN)
    first.words[3][HEAD] = "2"
    root = figure(tmp_path, write(tmp_path / "system", [first, second]), "--gold", CLEAN)
    kinds = [arc.get("class").split() for arc in of_class(root, "arc")]
    assert [sum(kind in each for each in kinds) for kind in ("arc", "wrong", "gold")] == [11, 1, 1]
    upper, lower = of_class(root, "tree")
    assert [form.text for form in of_class(upper, "form")] == first.column(FORM)
    top = float(lower.get("transform").removeprefix("translate(0 ").removesuffix(")"))
    depths = [max(float(each.get("y", 0)) for each in tree.iter()) for tree in (upper, lower)]
    assert depths[0] < top and top + depths[1] < float(root.get("height"))
    assert all(float(each.get("x", 0)) < float(root.get("width")) for each in root.iter())


def test_svg_keeps_words_as_text_and_in_their_direction(tmp_path):
    sentence, hebrew = sentence_of([0, 1]), sentence_of([0, -1])
    sentence.words[0][FORM] = sentence.words[1][DEPREL] = MARKUP
    sentence.words[1][FORM], sentence.others = "\x1b\uffff&]]>", [(0, f"# sent_id = {MARKUP}\x01")]
    hebrew.words[1][FORM] = "שלום"
    root = figure(tmp_path, write(tmp_path / "<img>\x02", [sentence, hebrew]))
    text = "".join(root.itertext())
    assert text.count(MARKUP) == 3 and "\\x1b\\uffff&]]>" in text
    a, b, c, d = (float(form.get("x")) for form in of_class(root, "form"))
    assert a < b and c > d and of_class(root, "form")[3].get("direction") == "rtl"
    assert not of_class(figure(tmp_path, INPUTS / "parse-only/empty.conllu"), "tree")


@pytest.mark.parametrize("name", ["a.png", "a.PDF", "a.svgz", "a.txt.gz"])
def test_other_formats_are_refused(name, tmp_path):
    assert ".html, .svg or .tex" in refusal("show", CLEAN, "-o", tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "start"), [("a.svg.gz", b"<svg"), ("a.2.gz", b"<!doctype html")])
def test_the_format_is_named_before_the_compression(name, start, tmp_path):
    output_of("show", CLEAN, "-o", tmp_path / name)
    assert gzip.decompress((tmp_path / name).read_bytes()).startswith(start)


def test_compare_writes_its_report_and_picks_up_where_it_stopped(tmp_path):
    (treebank := tmp_path / f"{MARKUP}.conllu").write_bytes(TRAIN.read_bytes())
    command = ["compare", treebank, "--dev", DEV, "-o", tmp_path, *QUICK, "--json", "--seeds", 2]
    first = run(*command, "--method", "static")
    assert b"0 of 2 runs are done" in first.stderr, first.stderr
    second = run(*command, "--method", "static,lols roll-out=mixed")
    assert b"2 of 4 runs are done" in second.stderr
    static, lols = json.loads(second.stdout)
    assert [static] == json.loads(first.stdout) and lols["method"] == "lols roll-out=mixed"
    assert static["las_sd"] > 0 and static["kl"] > 0 and len(lols["curve"]) == 2
    assert f"{lols['las']:.2f} ±" in (tmp_path / "table.md").read_text("utf-8")
    page = Page(tmp_path / "report.html")
    assert MARKUP in page.text and [tag for tag, _ in page.tags].count("polyline") == 2
    treebank.write_bytes(CLEAN.read_bytes())
    assert b"0 of 2 runs are done" in run(*command, "--method", "static").stderr
    assert "does not apply" in refusal(*command, "--method", "static beta=0.5")
