"""``slides.pptx``. Titles and tables are PowerPoint's own, so they can be edited and themed."""

import io
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pptx
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.presentation import Presentation
from pptx.util import Emu, Inches, Pt

from bench._errors import UsageError
from bench._report.plots.drawing import WIDTH_INCHES
from bench._report.plots.images import Images
from bench._report.storyboard import Slide
from bench._report.tables import Table
from bench._report.text import plain, shorten

_MARGIN = Inches(0.5)
_CELL_PADDING = Inches(0.2), Inches(0.1)
# Of the font's size. Wider than most fonts, since the viewer's may not be the theme's.
_LETTER_WIDTH, _BOLD_LETTER_WIDTH, _LINE_HEIGHT = 0.54, 0.62, 1.22
_MOST_CELL_LETTERS = 900
_UNIT_GAP = re.compile(r"(?<=\d) (?=(?:[mµn]?s|[KMGT]iB|GB/s)\b)")
_FURNITURE = PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER
_TITLES = PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE


@dataclass(frozen=True)
class _Box:
    left: int
    top: int
    width: int
    height: int


def open_template(path: Path | None) -> Presentation:
    """An empty deck. A user's own keeps its theme, layouts and size, and loses its slides."""
    if path is None:
        return _own_template()
    try:
        deck = pptx.Presentation(io.BytesIO(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # The zip, XML and package layers each have their own errors.
        raise UsageError(
            f"{path} is not a PowerPoint file; save a .potx, .odp or .key as .pptx first"
        ) from error
    slide_ids = deck.slides._sldIdLst  # python-pptx has no public way to remove a slide.
    for slide_id in list(slide_ids):
        deck.part.drop_rel(slide_id.rId)
        slide_ids.remove(slide_id)
    for sections in deck.element.xpath("./p:extLst/p:ext[*[local-name()='sectionLst']]"):
        sections.getparent().remove(sections)
    if _title_layout(deck) is None:
        raise UsageError(f"{path} has no slide layout with a title")
    return deck


def _own_template() -> Presentation:
    deck = pptx.Presentation()
    assert deck.slide_width
    stretch = Inches(40 / 3) / deck.slide_width
    deck.slide_width = Inches(40 / 3)
    for page in (deck.slide_master, *deck.slide_layouts):
        for shape in page.placeholders:
            if shape.element.xpath("./p:spPr/a:xfrm"):
                shape.left, shape.width = (
                    Emu(int(shape.left * stretch)),
                    Emu(int(shape.width * stretch)),
                )
    title = deck.slide_master.placeholders[0]
    title.left, title.top = _MARGIN, Inches(0.3)
    title.width, title.height = Emu(deck.slide_width - 2 * _MARGIN), Inches(1.15)
    (style,) = deck.slide_master.element.xpath("./p:txStyles/p:titleStyle/a:lvl1pPr")
    style.set("algn", "l")
    style[-1].attrib.update({"sz": "2800", "b": "1"})
    return deck


def build_deck(
    deck: Presentation, title: str, slides: Sequence[Slide], images: Mapping[str, Images]
) -> bytes:
    layout = _title_layout(deck)
    for slide in slides:
        page = deck.slides.add_slide(layout)
        heading = page.shapes.title
        for unused in [s for s in page.placeholders if s.shape_id != heading.shape_id]:
            unused.element.getparent().remove(unused.element)
        box = _fill_title(deck, heading, slide.title, _footer_top(deck, layout))
        _take_title_colour(heading, layout)
        if isinstance(slide.body, Table):
            _add_table(page, slide.body, box)
        else:
            _add_picture(page, images[slide.body.name], box, slide.title)
        page.notes_slide.notes_text_frame.text = _lines(slide.notes)

    properties = deck.core_properties
    properties.title = shorten(plain(title), 250)
    properties.author = properties.last_modified_by = properties.comments = ""
    stored = io.BytesIO()
    deck.save(stored)
    return stored.getvalue()


def _title_layout(deck: Presentation) -> Any:
    """The layout that comes nearest to a title at the top and nothing else."""
    ranked: list[tuple[tuple[bool, int, int], Any]] = []
    for layout in (layout for master in deck.slide_masters for layout in master.slide_layouts):
        content = [s for s in layout.placeholders if s.placeholder_format.type not in _FURNITURE]
        for title in (s for s in content if s.placeholder_format.type in _TITLES):
            is_low = (title.top or 0) + (title.height or 0) > (deck.slide_height or 0) / 3
            ranked.append(((is_low, len(content), len(ranked)), layout))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _fill_title(deck: Presentation, heading: Any, text: str, bottom: int) -> _Box:
    """Gives the room that is left under it."""
    width, height = deck.slide_width or 0, deck.slide_height or 0
    if not heading.height or heading.top + heading.height > height / 3:
        heading.left, heading.top = _MARGIN, _MARGIN // 2
        heading.width, heading.height = width - 2 * _MARGIN, height // 6
    lines = [shorten(line, 200) for line in _lines(text).split("\n")]
    points = next(
        (
            size
            for size in range(28, 12, -2)
            if _height(lines, heading.width, size, _BOLD_LETTER_WIDTH) <= heading.height
        ),
        12,
    )
    heading.text_frame.text = "\n".join(lines)
    heading.text_frame.word_wrap = True
    _set_size(heading.text_frame, points)
    top = heading.top + heading.height + _MARGIN // 5
    return _Box(_MARGIN, top, width - 2 * _MARGIN, bottom - top)


def _footer_top(deck: Presentation, layout: Any) -> int:
    height = deck.slide_height or 0
    tops = [s.top for s in layout.placeholders if s.placeholder_format.type in _FURNITURE]
    return min([height - _MARGIN * 3 // 4, *(top for top in tops if top and top > 0.8 * height)])


def _take_title_colour(heading: Any, layout: Any) -> None:
    """LibreOffice stores it on the master's sample text, from which nothing inherits."""
    for shape in layout.slide_master.placeholders:
        fills = shape.element.xpath(".//a:r/a:rPr/a:solidFill")
        if fills and shape.placeholder_format.type in _TITLES:
            for properties in heading.element.xpath(".//a:r/a:rPr"):
                properties.insert(0, deepcopy(fills[0]))


def _add_picture(page: Any, image: Images, box: _Box, description: str) -> None:
    aspect = WIDTH_INCHES / image.height
    width = min(box.width, int(box.height * aspect))
    height = int(width / aspect)
    left, top = box.left + (box.width - width) // 2, box.top + (box.height - height) // 3
    picture = page.shapes.add_picture(io.BytesIO(image.png), left, top, width, height)
    picture.crop_top = image.title_height / (image.title_height + image.height)
    picture.element.xpath("./p:nvPicPr/p:cNvPr")[0].set("descr", plain(description))


def _add_table(page: Any, table: Table, box: _Box) -> None:
    has_header = any(table.columns)
    rows = [
        [_UNIT_GAP.sub("\u00a0", shorten(_lines(cell), _MOST_CELL_LETTERS)) for cell in row]
        for row in ([table.columns] if has_header else []) + list(table.rows)
    ]
    for points in range(22, 7, -1):
        widths = _column_widths(rows, box.width, points)
        heights = [
            max(
                _height(cell.split("\n"), width, points)
                for cell, width in zip(row, widths, strict=True)
            )
            for row in rows
        ]
        if sum(heights) <= box.height and sum(widths) <= box.width:
            break

    shape = page.shapes.add_table(
        len(rows), len(widths), box.left, box.top, box.width, sum(heights)
    )
    grid = shape.table
    grid.first_row, grid.first_col = has_header, not has_header and len(widths) > 1
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width
    for grid_row, row, height in zip(grid.rows, rows, heights, strict=True):
        grid_row.height = height
        for number, (cell, text) in enumerate(zip(grid_row.cells, row, strict=True)):
            cell.text, cell.vertical_anchor = text, MSO_ANCHOR.MIDDLE
            _set_size(cell.text_frame, points)
            if number in table.numeric:
                cell.text_frame.paragraphs[0].alignment = PP_ALIGN.RIGHT


def _column_widths(rows: Sequence[Sequence[str]], total: int, points: int) -> list[int]:
    """Each column gets room for its short cells; the long ones share the rest."""
    letters = [max(1, *map(_letters, column)) for column in zip(*rows, strict=True)]
    least = [
        int(Pt(points) * _BOLD_LETTER_WIDTH * (min(count, 14) + 1)) + _CELL_PADDING[0]
        for count in letters
    ]
    wants = [max(0, count - 14) + 0.01 for count in letters]
    spare = max(0, total - sum(least))
    return [
        width + int(spare * want / sum(wants)) for width, want in zip(least, wants, strict=True)
    ]


def _height(
    paragraphs: Sequence[str], width: int, points: int, letter: float = _LETTER_WIDTH
) -> int:
    per_line = max(1, int((width - _CELL_PADDING[0]) / (Pt(points) * letter)))
    widened = ("".join(each * _letters(each) for each in text) for text in paragraphs)
    lines = sum(max(1, len(textwrap.wrap(text, per_line))) for text in widened)
    return int(lines * Pt(points) * _LINE_HEIGHT) + _CELL_PADDING[1]


def _letters(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _set_size(frame: Any, points: int) -> None:
    for paragraph in frame.paragraphs:
        # An empty cell takes its height from the size of its paragraph's end.
        paragraph._p.get_or_add_endParaRPr().set("sz", str(100 * points))
        for run in paragraph.runs:
            run.font.size = Pt(points)


def _lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))
