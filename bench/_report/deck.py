"""``slides.pptx``. Titles and tables are PowerPoint's own, so they can be edited and themed."""

import io
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.presentation import Presentation
from pptx.util import Inches, Pt

from bench._report.plots.drawing import WIDTH_INCHES
from bench._report.plots.images import Images
from bench._report.storyboard import Slide
from bench._report.tables import Table
from bench._report.template import FOOTERS, MARGIN, TITLES, title_layout
from bench._report.text import plain, shorten

_CELL_PADDING = Inches(0.2), Inches(0.1)
# Of the font's size. Wider than most fonts, since the viewer's may not be the theme's.
_LETTER_WIDTH, _BOLD_LETTER_WIDTH, _LINE_HEIGHT = 0.54, 0.62, 1.22
_MOST_CELL_LETTERS = 900
_NUMBER_FIELD_ID = "{5D0B7A52-3C1E-4F6B-9A47-2E8C61D9B304}"  # Any GUID will do.
_UNIT_GAP = re.compile(r"(?<=\d) (?=(?:[mµn]?s|[KMGT]iB|GB/s)\b)")


@dataclass(frozen=True)
class _Box:
    left: int
    top: int
    width: int
    height: int


def build_deck(
    deck: Presentation, title: str, slides: Sequence[Slide], images: Mapping[str, Images]
) -> bytes:
    layout = title_layout(deck)
    for slide in slides:
        page = deck.slides.add_slide(layout)
        heading = next(s for s in page.placeholders if s.placeholder_format.type in TITLES)
        for unused in [s for s in page.placeholders if s.shape_id != heading.shape_id]:
            unused.element.getparent().remove(unused.element)
        box = _fill_title(deck, heading, slide.title, _footer_top(deck, layout))
        _take_title_colour(heading, layout)
        if isinstance(slide.body, Table):
            _add_table(page, slide.body, box)
        else:
            _add_picture(page, images[slide.body.name], box, slide.title)
        _add_number(page, layout, len(deck.slides))
        page.notes_slide.notes_text_frame.text = _lines(slide.notes)

    properties = deck.core_properties
    properties.title = shorten(plain(title), 250)
    properties.last_modified_by = ""
    stored = io.BytesIO()
    deck.save(stored)
    return stored.getvalue()


def _fill_title(deck: Presentation, heading: Any, text: str, bottom: int) -> _Box:
    """Set a slide's title, and give the room that is left under it."""
    width, height = deck.slide_width or 0, deck.slide_height or 0
    if not heading.height or heading.top + heading.height > height / 3:
        heading.left, heading.top = MARGIN, MARGIN // 2
        heading.width, heading.height = width - 2 * MARGIN, height // 6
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
    top = heading.top + heading.height + MARGIN // 5
    return _Box(MARGIN, top, width - 2 * MARGIN, bottom - top)


def _footer_top(deck: Presentation, layout: Any) -> int:
    height = deck.slide_height or 0
    tops = [s.top for s in layout.placeholders if s.placeholder_format.type in FOOTERS]
    return min([height - MARGIN * 3 // 4, *(top for top in tops if top and top > 0.8 * height)])


def _take_title_colour(heading: Any, layout: Any) -> None:
    """Copy the title's colour from the master's sample text, where LibreOffice stores it."""
    for shape in layout.slide_master.placeholders:
        fills = shape.element.xpath(".//a:r/a:rPr/a:solidFill")
        if fills and shape.placeholder_format.type in TITLES:
            for properties in heading.element.xpath(".//a:r/a:rPr"):
                properties.insert(0, deepcopy(fills[0]))


def _add_number(page: Any, layout: Any, number: int) -> None:
    """Number the slide if its layout has a place for that. Slides do not inherit the number."""
    for place in layout.placeholders:
        if place.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER and place.width:
            page.shapes.clone_placeholder(place)
            field = parse_xml(
                f'<a:fld {nsdecls("a")} id="{_NUMBER_FIELD_ID}" type="slidenum">'
                f"<a:t>{number}</a:t></a:fld>"
            )
            page.shapes[-1].text_frame.paragraphs[0]._p.append(field)
            return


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
    """Give each column room for its short cells, and share the rest among the long ones."""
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
