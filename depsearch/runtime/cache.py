"""Compiled code on disk, filed under everything that it was compiled from.

numba's own cache watches only a kernel's file, so it would miss an edit to a helper, a constant or
a user's own class. It also trusts damaged files, and passes over a folder that it cannot write to.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.misc.appdirs import AppDirs

from depsearch.runtime.errors import DepsearchError
from depsearch.runtime.files import writing

# What these packages compile to is fixed by their versions.
_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy", "operator", "typing"}
_VERSIONS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM = hashlib.sha256().digest_size


class Cache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature of a kernel. It is used only if it is whole and current."""

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        self.function, self.options = function, options

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        paths, stamp = self._locate(signature, context.codegen())
        for path in paths:
            with suppress(OSError):
                data = path.read_bytes()
                checksum, code = data[:_CHECKSUM], data[_CHECKSUM:]
                if checksum == hashlib.sha256(stamp + code).digest():
                    return numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses of this process
            return
        paths, stamp = self._locate(signature, compiled.codegen)
        code = serialize.dumps(compiled._reduce())
        for path in paths:
            with suppress(OSError, DepsearchError):  # read-only, or full: try the next
                path.parent.mkdir(parents=True, exist_ok=True)
                with writing(path) as stream:
                    stream.write(hashlib.sha256(stamp + code).digest() + code)
                return

    def _locate(self, signature: Any, codegen: Any) -> tuple[list[Path], bytes]:
        """The places of a signature's file, and the stamp of what it must be compiled from."""
        classes = [cls for argument in signature for cls in _classes_in(argument)]
        target = signature, codegen.magic_tuple(), _VERSIONS, numba.config.BOUNDSCHECK
        key = hashlib.sha256(repr((target, classes)).encode()).hexdigest()[:20]
        name = f"{self.function.__module__}.{self.function.__name__}.{key}.nbc"
        folders = [numba.config.CACHE_DIR] if numba.config.CACHE_DIR else _folders()
        parts = _describe([self.options, self.function, *classes], set())
        stamp = hashlib.sha256("\n".join(parts).encode()).digest()
        return [Path(folder, name) for folder in folders], stamp


def _folders() -> list[str]:
    """Beside the package, and the user's own."""
    beside = os.path.join(os.path.dirname(__file__), "__pycache__")
    return [beside, AppDirs("depsearch", appauthor=False).user_cache_dir]


def _classes_in(argument: Any) -> Iterator[type]:
    if isinstance(argument, numba.types.BaseNamedTuple):
        yield argument.instance_class
    if isinstance(argument, numba.types.BaseTuple):
        for member in argument.types:
            yield from _classes_in(member)


def _describe(value: Any, seen: set[int]) -> Iterator[str]:
    """All that compiling takes from a value: its code, and whatever that code names."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # numba's wrappers
    if isinstance(value, list | tuple):
        yield type(value).__name__
        for each in value:
            yield from _describe(each, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, int | float | str | bytes | np.generic | None):
        yield repr(value)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        yield from _describe(value.co_consts, seen)
    elif isinstance(value, dict | set | frozenset):
        yield from _describe(sorted(value.items() if isinstance(value, dict) else value), seen)
    elif id(value) not in seen and not _is_of_library(getattr(value, "__module__", None)):
        seen.add(id(value))
        if inspect.isfunction(value):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            named = _named_by(value.__code__, value.__globals__)
            yield from _describe([value.__code__, value.__defaults__, *cells, *named], seen)
        elif inspect.isclass(value):
            members = [each for name, each in vars(value).items() if not name.startswith("_")]
            yield from _describe([getattr(value, "_fields", ()), *members], seen)


def _named_by(code: CodeType, namespace: dict[str, Any]) -> list[Any]:
    """The globals that some code uses, and the members that it uses of modules."""
    found = [namespace[name] for name in code.co_names if name in namespace]
    modules = [m for m in found if isinstance(m, ModuleType) and not _is_of_library(m.__name__)]
    for module in modules:  # grows, for `package.module.function`
        members = [vars(module)[name] for name in code.co_names if name in vars(module)]
        modules += [m for m in members if isinstance(m, ModuleType) and m not in modules]
        found += members
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return found + [value for each in inner for value in _named_by(each, namespace)]


def _is_of_library(module: str | None) -> bool:
    return (module or "builtins").partition(".")[0] in _LIBRARIES
