"""What a user can ask of training. Light enough for `--help`."""

from depsearch.options.presets import PRESETS
from depsearch.options.registry import LOSSES, METHODS, SYSTEMS
from depsearch.options.table import OPTIONS, Option, Options, check, flag, resolve

MAX_TRAINING_WORDS = 2_000  # in one sentence
UNLABELLED_WORDS = 1_000_000  # that are read, unless the user says otherwise

__all__ = [
    "LOSSES",
    "MAX_TRAINING_WORDS",
    "METHODS",
    "OPTIONS",
    "PRESETS",
    "SYSTEMS",
    "UNLABELLED_WORDS",
    "Option",
    "Options",
    "check",
    "flag",
    "resolve",
]
