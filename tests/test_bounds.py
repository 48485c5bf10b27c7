"""Every kernel, on sentences of awkward sizes. CI runs this again with bounds checking on."""

import numpy as np
import pytest
from helpers import TRAIN, forms_of, is_tree, output_of, random_tree, sentence_of, trees_in, write

from depsearch.options import METHODS, SYSTEMS
from depsearch.treebank import read

pytestmark = pytest.mark.bounds
RUNS = [
    *(("swap", method) for method in METHODS),
    *((system, "lols") for system in list(SYSTEMS)[1:]),
]


@pytest.mark.parametrize(
    ("system", "method", "context"), [*((*run, "full") for run in RUNS), ("swap", "dagger", "none")]
)
def test_training_and_parsing(system, method, context, tmp_path):
    rng, model, parsed = np.random.default_rng(0), tmp_path / "m", tmp_path / "parsed"
    odd = [sentence_of(random_tree(rng, length)) for length in (1, 2, 45, 90, 230, 1)]
    path = write(tmp_path / "t", [*odd, *list(read(TRAIN))[:20], sentence_of([-1, 0, -1])])
    options = "--system", system, "--method", method, "--preset", "fast", "--epochs", 3
    output_of("train", path, "-o", model, *options, "--context", context, "--threads", 1)
    (text := tmp_path / "in.txt").write_text(" ".join(map(" ".join, forms_of(path))), "utf-8")
    ways = [[path], [text, "--confidence"], [path, "--beam", 3], [path, "--keep-annotated"]]
    ways.append([path, "--k-best", 3])
    for arguments in ways if (system, method) == ("swap", "lols") else ways[:1]:
        output_of("parse", model, *arguments, "-o", parsed, "--threads", 1)
        assert all(map(is_tree, trees_in(parsed)))
