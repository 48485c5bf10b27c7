"""What the API gives back for a `conllu.TokenList`."""

from copy import deepcopy

import conllu
from helpers import CLEAN, INPUTS

from depsearch.treebank import DEPREL, FEATS, HEAD, LEMMA, MISC, UPOS, XPOS
from depsearch.treebank.sentence import COLUMNS
from depsearch.treebank.tokenlists import to_sentence, to_tokenlist


def through_rows(tokens, cells=()):
    sentence = to_sentence(tokens, 1)
    for row in sentence.words:
        for column, text in ({HEAD: "0", DEPREL: "root"} | dict(cells)).items():
            row[column] = text
    return to_tokenlist(tokens, sentence)


def test_missing_and_shuffled_keys_land_in_their_own_columns():
    given = [
        {"xpostag": "NN", "form": "a", "note": "n"},
        {"form": "bc", "id": (2, "-", 3)},
        {"misc": {"A": "b"}, "upos": "X", "form": "b", "id": 2},
    ]
    result = through_rows(conllu.TokenList(given))
    assert all(list(token) == [*COLUMNS, "note"] for token in result)
    assert result.serialize().split("\n")[:3] == [
        "1 a _ _ NN _ 0 root _ _ n".replace(" ", "\t"),
        "2-3 bc _ _ _ _ _ _ _ _ _".replace(" ", "\t"),
        "2 b _ X _ _ 0 root _ A=b _".replace(" ", "\t"),
    ]


def test_a_declaration_still_fits_the_columns():
    tokens = conllu.parse((INPUTS / "same-trees/declared-columns.conllu").read_text("utf-8"))[0]
    (again,) = conllu.parse(through_rows(tokens).serialize())
    assert (again[0]["upos"], again[0]["head"], again[3]["misc"]) == (
        "DET",
        0,
        {"SpaceAfter": "No"},
    )


def test_a_result_shares_nothing_with_the_input():
    tokens = conllu.parse(CLEAN.read_text("utf-8"))[0]
    tokens[0].update(deps=[("det", 2)], misc={"Span": [0, 3]})
    tokens.metadata["tags"] = ["a"]
    before, result = deepcopy(tokens), through_rows(tokens)
    first = result[0]
    parts = first["feats"], first["deps"], first["misc"]["Span"], result[3]["misc"]
    for part in (*parts, result.metadata["tags"], result.metadata, first):
        part.clear()
    assert tokens == before


def test_what_the_parser_writes_or_removes_reaches_the_token():
    misc = {"Confidence": "0.5", "Start": 3, "Flag": ""}
    tokens = conllu.TokenList([{"form": "a", "misc": misc}])
    assert to_sentence(tokens, 1).words[0][MISC] == "Confidence=0.5|Start=3|Flag"
    assert through_rows(tokens)[0]["misc"] == misc
    assert through_rows(tokens, {MISC: "Start=3|Flag"})[0]["misc"] == {"Start": 3, "Flag": ""}
    assert through_rows(tokens, {MISC: "_"})[0]["misc"] is None
    for given in (tokens, ["a"]):
        (token,) = through_rows(given, {LEMMA: "l", UPOS: "U", XPOS: "x", FEATS: "A=b"})
        assert list(token.values())[2:6] == ["l", "U", "x", {"A": "b"}]
