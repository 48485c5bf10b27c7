"""What tells this release from any other, even from one with the same number."""

import hashlib
import inspect
from contextlib import suppress
from pathlib import Path


def fingerprint(*classes: type) -> str:
    """Of the package's source, and of the files that define the given classes, a user's too."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths))
    for cls in classes:
        with suppress(OSError, TypeError):  # typed at a prompt
            digest.update(Path(inspect.getfile(cls)).read_bytes())
    return digest.hexdigest()
