"""The design of a deck for which no template is given."""

import re
from typing import Any

import pptx
from pptx.dml.color import RGBColor
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.opc.constants import RELATIONSHIP_TYPE as RT
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.presentation import Presentation
from pptx.util import Inches

from bench._report.plots.colours import BASELINE, KINDS
from bench._report.slides.layouts import BODIES, TITLES, of_type

_COVER = "14213D"


def make() -> Presentation:
    """Start from python-pptx's own, and keep its cover and its layout with one body."""
    deck = pptx.Presentation()
    deck.slide_width, deck.slide_height = Inches(40 / 3), Inches(7.5)
    master, (cover, _, *unused) = deck.slide_master, deck.slide_layouts
    for layout in unused:
        deck.slide_layouts.remove(layout)

    _place(master, TITLES, 0.6, 0.35, 12.1, 1.15)
    _place(master, BODIES, 0.6, 1.65, 12.1, 5.25)
    _place(master, [PP_PLACEHOLDER.DATE], 0.6, 6.98, 2.5, 0.4)
    _place(master, [PP_PLACEHOLDER.FOOTER], 3.6, 6.98, 6.1, 0.4)
    _place(master, [PP_PLACEHOLDER.SLIDE_NUMBER], 11.2, 6.98, 1.5, 0.4)
    (title,) = master.element.xpath("./p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    title[-1].attrib.update({"sz": "2800", "b": "1"})
    for footer in master.element.xpath(".//a:lstStyle//a:defRPr[@sz='1200']"):
        footer.set("sz", "1600")

    cover.background.fill.solid()
    cover.background.fill.fore_color.rgb = RGBColor.from_string(_COVER)
    _in_white(_place(cover, TITLES, 1, 1.5, 11.3, 2.4), "b")
    _in_white(_place(cover, BODIES, 1, 4.2, 11.3, 2.2), "t")

    theme: Any = master.part.part_related_by(RT.THEME)
    for number, colour in enumerate((*KINDS.values(), BASELINE), 1):
        accent = rf'(?<=<a:accent{number}><a:srgbClr val=")\w+'
        theme.blob = re.sub(accent.encode(), colour[1:].encode(), theme.blob)
    return deck


def _place(page: Any, types: Any, *inches: float) -> Any:
    (shape,) = of_type(page, *types)
    shape.left, shape.top, shape.width, shape.height = map(Inches, inches)
    return shape


def _in_white(shape: Any, anchor: str) -> None:
    body = shape.element.txBody
    body.bodyPr.set("anchor", anchor)
    white = '<a:defRPr><a:solidFill><a:schemeClr val="bg1"/></a:solidFill></a:defRPr>'
    level = f'<a:lvl1pPr marL="0" indent="0" algn="l"><a:buNone/>{white}</a:lvl1pPr>'
    body.replace(body[1], parse_xml(f"<a:lstStyle {nsdecls('a')}>{level}</a:lstStyle>"))
