import subprocess
import sys

import numpy as np
import pytest
from helpers import PROJECT, TEST, output_of, run

from depsearch.runtime.products import product, quantise
from depsearch.runtime.tile import TILE

SHAPES = [(1, 1, 1), (7, 33, 47), (13, 128, 384), (600, 6, 65), (3, 2_000, 5), (0, 4, 4), (4, 0, 4)]
PROCESSORS = {
    "portable": {"NUMBA_CPU_NAME": "generic"},
    "avx2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
}


def whole_numbers(rng, *shape, largest):
    """With the largest in each row, so that they are their own 8-bit values."""
    values = rng.integers(-largest, largest + 1, shape)
    values[:, :1] = largest
    return values


@pytest.mark.parametrize(("rows", "inputs", "outputs"), SHAPES)
@pytest.mark.parametrize("order", "CF")
def test_the_sums_are_exact(rows, inputs, outputs, order):
    rng, largest = np.random.default_rng(0), quantise(np.ones((inputs, 1), "f")).largest
    X, W = (whole_numbers(rng, count, inputs, largest=largest) for count in (rows, outputs))
    assert (product(X.astype("f"), quantise(W.T.astype("f", order))) == X @ W.T).all()


def test_the_largest_sums_are_exact_too():
    W = quantise(np.ones((2_001, 3), "f"))
    assert product(np.full((1, 2_001), -1, "f"), W) == pytest.approx(-2_001, rel=1e-6)


def test_it_is_near_the_true_product_and_blind_to_other_rows():
    rng = np.random.default_rng(1)
    X, W = rng.standard_normal((50, 256), "f"), rng.standard_normal((256, 100), "f")
    X *= np.logspace(-6, 6, 50, dtype="f")[:, None]
    Y = product(X, quantised := quantise(W))
    assert (np.linalg.norm(Y - X @ W, axis=1) < 0.02 * np.linalg.norm(X @ W, axis=1)).all()
    assert all((product(X[i : i + 1], quantised) == Y[i]).all() for i in range(50))


@pytest.mark.parametrize("processor", PROCESSORS)
def test_other_processors_get_the_same(processor, model, monkeypatch):
    if processor == "avx2" and not TILE:
        pytest.skip("this processor lacks AVX2")
    for name, value in PROCESSORS[processor].items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not other_processors"]
    assert subprocess.run(command, cwd=PROJECT).returncode == 0
    assert run("parse", model, TEST).stdout.decode() == output_of("parse", model, TEST)
