"""``report.html`` and ``report.md``: one outline, filled by two sets of macros."""

import re
from base64 import b64encode
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bench._report.document import METHOD, Report
from bench._report.plots.images import Images
from bench._report.text import plain

# Entities for what opens HTML or a link, since some renderers ignore a backslash there.
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|$~#!]|:(?=//|[a-z_]+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)] ")


def html(report: Report, images: Mapping[str, Images]) -> bytes:
    environment = _environment(autoescape=True)
    environment.finalize = lambda value: value if isinstance(value, Markup) else plain(value)
    sources = {
        name: f"data:image/svg+xml;base64,{b64encode(image.untitled_svg).decode()}"
        for name, image in images.items()
    }
    page = environment.get_template("page.html.jinja")
    return page.render(report=report, method=METHOD, sources=sources).encode()


def markdown(report: Report) -> bytes:
    environment = _environment(autoescape=False)
    environment.filters.update(md=_escape_markdown, plain=plain)
    text = environment.get_template("page.md.jinja").render(report=report, method=METHOD)
    return (re.sub(r"\n{3,}", "\n\n", text).strip() + "\n").encode()


def _environment(autoescape: bool) -> Environment:
    return Environment(
        loader=PackageLoader("bench._report"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _escape_markdown(value: object) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(lambda found: f"\\{found[0]}", plain(value).strip())
    return escaped.translate(_MARKDOWN_ENTITIES)
