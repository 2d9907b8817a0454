"""``slides.pptx``. Everything on a slide takes the place of one of its layout's placeholders."""

import io
from collections.abc import Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.presentation import Presentation
from pptx.util import Inches, Pt

from bench._report.slides.content import Grid, Slide, Text
from bench._report.slides.fitting import LEAST_POINTS, Box, height_of, points_for, write
from bench._report.slides.grids import add_grid
from bench._report.slides.layouts import (
    BODIES,
    FOOTERS,
    TITLES,
    cover_layout,
    of_type,
    title_layout,
)
from bench._report.slides.native_charts import add_chart
from bench._report.text import plain, shorten

_MARGIN = Inches(0.5)
_MOST_LETTERS = 160
_NUMBER_FIELD_ID = "{5D0B7A52-3C1E-4F6B-9A47-2E8C61D9B304}"  # Any GUID will do.
_GAP_IN_LINES = 0.6


def build_deck(deck: Presentation, title: str, slides: Sequence[Slide]) -> bytes:
    usual, cover = title_layout(deck), cover_layout(deck)
    for slide in slides:
        is_cover = isinstance(slide.body, Text) and slide.body.is_cover and cover is not usual
        page = deck.slides.add_slide(layout := cover if is_cover else usual)
        _fill(deck, page, slide, is_cover)
        _take_colours(page)
        if not is_cover:
            _add_number(page, layout, len(deck.slides))
        page.notes_slide.notes_text_frame.text = "\n".join(map(plain, slide.notes.split("\n")))

    properties = deck.core_properties
    properties.title = shorten(plain(title), 250)
    properties.last_modified_by = ""
    stored = io.BytesIO()
    deck.save(stored)
    return stored.getvalue()


def _fill(deck: Presentation, page: Any, slide: Slide, is_cover: bool) -> None:
    heading, place = of_type(page, *TITLES)[0], next(iter(of_type(page, *BODIES)), None)
    title, body = shorten(slide.title, _MOST_LETTERS), slide.body
    if not is_cover:
        _make_room_for_title(deck, heading, title)
    write(
        heading.text_frame, [title], points_for([title], _box_of(heading), 44 if is_cover else 28)
    )
    heading.text_frame.word_wrap = True
    box = _box_of(place) if is_cover else _room_under(deck, page, heading, place)

    kept = [heading]
    if not isinstance(body, Text):
        frame = add_grid(page, body, box) if isinstance(body, Grid) else add_chart(page, body, box)
        frame.element.xpath("./*/p:cNvPr")[0].set("descr", plain(slide.title))
        if place is not None and place.placeholder_format.type == PP_PLACEHOLDER.OBJECT:
            frame.element.xpath("./*/p:nvPr")[0].append(deepcopy(place.element.ph))
        kept.append(frame)
    elif body.lines:
        shape = page.shapes.add_textbox(*box) if place is None else place
        if box != _box_of(shape):
            shape.left, shape.top, shape.width, shape.height = box
        _write_lines(shape.text_frame, body, box._replace(width=box.width - _MARGIN))
        kept.append(shape)
    for unused in [shape for shape in page.shapes if shape not in kept]:
        unused.element.getparent().remove(unused.element)


def _write_lines(frame: Any, text: Text, box: Box) -> None:
    lines, gap = (
        [shorten(line, _MOST_LETTERS) for line in text.lines],
        0 if text.is_cover else _GAP_IN_LINES,
    )
    write(frame, lines, points := points_for(lines, box, 24 if text.is_cover else 28, gap))
    frame.word_wrap = True
    for paragraph in frame.paragraphs:
        paragraph.space_before = Pt(gap * points)


def _make_room_for_title(deck: Presentation, heading: Any, title: str) -> None:
    """Move a title that lies low on the slide, or that has no room in the smallest type."""
    width, height, box = deck.slide_width or 0, deck.slide_height or 0, _box_of(heading)
    if box.top + box.height > height / 3 or not box.width:
        box = Box(_MARGIN, _MARGIN // 2, width - 2 * _MARGIN, height // 6)
    box = box._replace(height=max(box.height, height_of([title], box.width, LEAST_POINTS)))
    if box != _box_of(heading):
        heading.left, heading.top, heading.width, heading.height = box


def _room_under(deck: Presentation, page: Any, heading: Any, place: Any) -> Box:
    """Give the layout's place for content if it is large, and else all that the title leaves."""
    width, height = deck.slide_width or 0, deck.slide_height or 0
    top, own = heading.top + heading.height, _box_of(place)
    if own.top >= top and own.width * own.height > 0.4 * width * height:
        return own
    footers = (each.top or 0 for each in of_type(page.slide_layout, *FOOTERS))
    bottom = min([height - _MARGIN, *(each for each in footers if each > 0.8 * height)])
    return Box(_MARGIN, top + _MARGIN // 5, width - 2 * _MARGIN, bottom - top - _MARGIN // 5)


def _box_of(shape: Any) -> Box:
    return Box(*(getattr(shape, side, 0) or 0 for side in Box._fields))


def _take_colours(page: Any) -> None:
    """Copy the text's colours from the master's sample text, where LibreOffice stores them."""
    master = page.slide_layout.slide_master
    for types in (TITLES, BODIES):
        for shape, sample in product(of_type(page, *types), of_type(master, *types)[:1]):
            # Elsewhere than on the sample's place, the background may be another.
            is_there = types == TITLES or _box_of(shape).top >= _box_of(sample).top - _MARGIN
            fills = sample.element.xpath(".//a:r/a:rPr/a:solidFill")[: 1 if is_there else 0]
            for fill, run in product(fills, shape.element.xpath("./p:txBody//a:r/a:rPr")):
                run.insert(0, deepcopy(fill))


def _add_number(page: Any, layout: Any, number: int) -> None:
    """Number the slide if its layout has a place for that. Slides do not inherit the number."""
    for place in [each for each in of_type(layout, PP_PLACEHOLDER.SLIDE_NUMBER) if each.width][:1]:
        page.shapes.clone_placeholder(place)
        field = parse_xml(
            f'<a:fld {nsdecls("a")} id="{_NUMBER_FIELD_ID}" type="slidenum">'
            f"<a:t>{number}</a:t></a:fld>"
        )
        page.shapes[-1].text_frame.paragraphs[0]._p.append(field)
