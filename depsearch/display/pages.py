"""Self-contained HTML and SVG. The templates escape all that they are given, and run no script."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from depsearch.runtime.files import PathLike, writing

_TEMPLATES = Environment(
    loader=PackageLoader("depsearch.display"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(template: str, output: PathLike, **values: Any) -> None:
    with writing(output) as stream:
        page = _TEMPLATES.get_template(template).stream(values)
        page.enable_buffering(1000)
        page.dump(stream, "utf-8", "replace")


def page_of(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
