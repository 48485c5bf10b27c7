import pytest
from helpers import DEV, TRAIN
from hypothesis import HealthCheck, settings

import depsearch

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The path of a model trained on the sample."""
    path = tmp_path_factory.mktemp("model") / "sample.model"
    depsearch.train(TRAIN, DEV, path, preset="fast", epochs=40, threads=1)
    return path


@pytest.fixture(scope="session")
def parser(model):
    return depsearch.Parser.load(model)
