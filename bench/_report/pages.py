"""``report.html`` and ``report.md``."""

import gzip
import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bench._analysis.standing import Standing
from bench._analysis.words import size_words
from bench._report import tables
from bench._report.document import METHOD, Finding, Report, Section
from bench._report.plots import at_one_size
from bench._report.plots.charts import Bars, Chart, Plot
from bench._report.plots.colours import ink_on
from bench._report.tables import Table
from bench._report.text import plain
from bench._units import format_size

# Entities for what opens HTML or a link, since some renderers ignore a backslash there.
_MARKDOWN_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "&#64;"})
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|$~#!]|:(?=//|[a-z_]+:)|(?<=www)\.|^[-+=]|(?<=^\d)[.)] ")
_BOKEH = "bokeh/server/static/js/bokeh.min.js", "bokeh/server/static/js/bokeh-api.min.js"


@dataclass(frozen=True)
class _AtSize:
    """What the page shows once a reader has chosen a machine, a workload and a size."""

    words: str
    is_headline: bool
    speedup: Plot | None
    phases: Plot | None
    table: Table


def html(report: Report) -> bytes:
    """The page may run two scripts, known by their hashes: ours, and the chart library."""
    environment = _environment(autoescape=True)
    environment.finalize = lambda value: value if isinstance(value, Markup) else plain(value)
    environment.filters["for_script"] = _for_script
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    assert environment.loader
    ours, bokeh = (
        environment.loader.get_source(environment, "page.js")[0],
        metadata.distribution("bokeh"),
    )
    library = "\n".join(Path(str(bokeh.locate_file(name))).read_text("utf-8") for name in _BOKEH)
    digests = (hashlib.sha256(script.encode()).digest() for script in (ours, library))
    page = environment.get_template("page.html.jinja").render(
        report=report,
        method=METHOD,
        each_size=_each_size,
        script=Markup(ours),
        library=Markup(b64encode(gzip.compress(library.encode(), 6, mtime=0)).decode()),
        library_version=bokeh.version,
        scripts=Markup(" ".join(f"'sha256-{b64encode(each).decode()}'" for each in digests)),
    )
    return page.encode()


def markdown(report: Report) -> bytes:
    environment = _environment(autoescape=False)
    environment.filters["md"] = _escape_markdown
    page = environment.get_template("page.md.jinja")
    text = page.render(report=report, method=METHOD, summary=tables.summary_table)
    return (re.sub(r"\n{3,}", "\n\n", text).strip() + "\n").encode()


def _each_size(section: Section, finding: Finding) -> Iterator[_AtSize]:
    if not (headline := finding.standing):
        return
    run, workload = section.run, headline.workload
    sizes = run.sizes(workload) if section.is_detailed else [headline.size]
    are_apart = len({*map(size_words, sizes)}) == len(sizes)
    for size in sizes:
        at = Standing(run, workload, size)
        plots = at_one_size.speedup(at), at_one_size.phases(at)
        words = size_words(size) if are_apart else format_size(size)
        yield _AtSize(
            words, size == headline.size, *plots, tables.timings_table(run, workload, size)
        )


def _for_script(chart: Chart) -> dict[str, object]:
    if isinstance(chart, Bars):
        bars = [
            {
                "row": row,
                "series": series,
                "name": name,
                "ink": ink_on(bar.colour),
                **vars(bar),
                "value": float(f"{bar.value:.4g}"),
            }
            for series, (name, own) in enumerate(chart.series.items())
            for row, bar in enumerate(own)
            if bar
        ]
        about = {name: getattr(chart, name) for name in ("rows", "axis", "layout", "limits")}
        return {"bars": bars, **about}
    lines = zip(chart.lines, chart.label_shifts, strict=True)
    described = "x_axis", "y_axis", "x_ticks", "y_ticks", "x_limits", "y_limits", "mark", "dates"
    found: dict[str, object] = {"lines": [vars(line) | {"shift": shift} for line, shift in lines]}
    return found | {name: getattr(chart, name) for name in described}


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
