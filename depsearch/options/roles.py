"""The options of `roles train`. Those of the methods are the parser's."""

from collections.abc import Mapping
from typing import Any

from depsearch.options.table import OPTIONS, methods_with, resolve
from depsearch.runtime.errors import DepsearchError

ORDERS = "frequency", "easy-first-static", "easy-first-dynamic", "random-static", "random-dynamic"
GLOBAL_FEATURES = "count", "location", "co-occurrence"
SHARED = ["method", "epochs", "seed", *filter(methods_with, OPTIONS)]
_FOR_LOLS = {"roll_out": "reference"}  # the oracle is exact


def resolve_for_roles(given: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in given.items() if value is not None}
    order, features = given.pop("order", ORDERS[0]), given.pop("global_features", GLOBAL_FEATURES)
    features = [f.strip() for f in (features.split(",") if isinstance(features, str) else features)]
    if unknown := given.keys() - SHARED:
        raise DepsearchError(f"there is no option {min(unknown)!r} for roles")
    if order not in ORDERS:
        raise DepsearchError(f"--order must be one of {', '.join(ORDERS)}, not {order!r}")
    if features != ["none"] and not set(features) <= set(GLOBAL_FEATURES):
        raise DepsearchError(f"--global-features must be none, or of {','.join(GLOBAL_FEATURES)}")
    options = resolve(_FOR_LOLS | given if given.get("method", "lols") == "lols" else given)
    features = [name for name in GLOBAL_FEATURES if name in features]
    own = {"order": order, "global_features": features}
    return {name: value for name, value in options.items() if name in SHARED} | own
