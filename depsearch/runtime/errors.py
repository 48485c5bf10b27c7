"""The errors that users can cause and cure. Each message is fit to show as it is."""


class DepsearchError(Exception):
    """Bad input, a bad model file, or options that do not go together."""


class TreeError(DepsearchError):
    """A well-formed sentence that cannot be used as a tree, and that a caller may skip."""


def missing_extra(option: str, extra: str) -> DepsearchError:
    return DepsearchError(
        f'{option} needs the {extra} extra. In a clone of depsearch, run: pip install ".[{extra}]"'
    )


# Control characters, and those that reorder or break a line.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}


def printable(text: str) -> str:
    """Text from a user's file, made unable to give orders to a terminal."""
    return text.translate(_ESCAPES)
