"""A plot as SVG and PNG."""

import io
import logging
import re
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from bench._report.plots.charts import Plot
from bench._report.plots.colours import BASELINE
from bench._report.plots.drawing import WIDTH_INCHES, draw
from bench._report.text import plain, shorten

CREATOR = "hetero-bench"
_DPI = 150
_FONT = "DejaVu Sans"
_TITLE_POINTS = 18
_MARGIN_INCHES = 0.1
_STYLE: dict[Any, Any] = {
    "font.size": 15,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "text.parse_math": False,  # A label may hold dollar signs.
    "svg.fonttype": "none",  # Text stays text, which any viewer can search and find fonts for.
    "svg.hashsalt": CREATOR,
}


@dataclass(frozen=True)
class Images:
    svg: bytes
    png: bytes
    missing_letters: str
    """The letters that no installed font has, and that the PNG shows as boxes."""


def render(plot: Plot) -> Images:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = lay_out(plot)
        title = figure.text(0.01, 1.01, "", size=_TITLE_POINTS, weight="bold", va="bottom")
        _fit(title, shorten(plain(plot.title), 240))
        full_height = title.get_window_extent().y1 / figure.dpi + _MARGIN_INCHES
        svg, png = _save(figure, "svg", full_height), _save(figure, "png", full_height)
    return Images(svg, png, _fonts_for(plot)[1])


def lay_out(plot: Plot) -> Figure:
    """Lay out the figure without its title. Call it in an `rc_context`, as it changes settings."""
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    matplotlib.rcdefaults()  # The user's own style could break the layout.
    matplotlib.rcParams.update(_STYLE | {"font.family": [*_fonts_for(plot)[0], "sans-serif"]})
    figure = draw(plot.chart)
    FigureCanvasAgg(figure)
    source = figure.supxlabel("", x=0.01, ha="left", size=12, color=BASELINE)
    _fit(source, shorten(plain(plot.source), 220))
    layout = ConstrainedLayoutEngine(w_pad=_MARGIN_INCHES, h_pad=0.06)
    for _ in range(2):  # Labels beside the axes move with them, so one pass is not enough.
        layout.execute(figure)
    figure.set_layout_engine(None)
    return figure


def _fit(target: Text, text: str) -> None:
    """Break the text into lines that fit the figure, by their measured width."""
    assert target.figure is not None
    most = (WIDTH_INCHES - 3 * _MARGIN_INCHES) * target.figure.dpi
    lines = [""]
    for word in re.findall(r"\S{1,24}\s*", text):
        target.set_text(lines[-1] + word)
        if target.get_window_extent().width > most:
            lines.append("")
        lines[-1] += word
    target.set_text("\n".join(line.rstrip() for line in lines))


def _save(figure: Figure, kind: str, height: float) -> bytes:
    stored = io.BytesIO()
    metadata = {"Creator": CREATOR, "Date": None} if kind == "svg" else {"Software": CREATOR}
    box = Bbox.from_bounds(0, 0, WIDTH_INCHES, height)
    figure.savefig(stored, format=kind, dpi=_DPI, bbox_inches=box, metadata=metadata)
    return stored.getvalue()


def _fonts_for(plot: Plot) -> tuple[list[str], str]:
    text = plain(f"{plot.title}{plot.source}{plot.chart.records()}")
    found = {letter: _font_with(letter) for letter in dict.fromkeys(text) if not letter.isascii()}
    missing = "".join(letter for letter, font in found.items() if font is None)
    return list(dict.fromkeys([_FONT, *filter(None, found.values())])), missing


@cache
def _font_with(letter: str) -> str | None:
    entries = font_manager.fontManager.ttflist
    for entry in sorted(entries, key=lambda e: (e.name != _FONT, "Sans" not in e.name, e.name)):
        if "Last Resort" in entry.name:  # It has a box for everything.
            continue
        try:
            font = FT2Font(entry.fname)
        except (OSError, RuntimeError):
            continue
        if font.scalable and font.get_char_index(ord(letter)):
            return entry.name
    return None
