"""Tables and diagrams, as PowerPoint's own tables."""

import re
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Inches, Pt

from bench._report.plots.colours import BASELINE, INK, PAPER, ink_on
from bench._report.slides.content import Grid
from bench._report.slides.fitting import Box, letters_in, points_for, write

_BOX, _TALLEST_ROW = "#E8EAEE", Inches(1.45)


def add_grid(page: Any, grid: Grid, box: Box) -> Any:
    columns, height = max(map(len, grid.rows)), min(_TALLEST_ROW, box.height // len(grid.rows))
    frame = page.shapes.add_table(len(grid.rows), columns, *box[:3], height * len(grid.rows))
    table = frame.table
    table._tbl.tblPr.clear()  # That was PowerPoint's blue style.
    weights = [4 + max(letters_in(row[n]) for row in grid.rows if row[n:]) for n in range(columns)]
    if grid.is_diagram:
        weights = [3 * (columns - 1), *[7] * (columns - 1)]
    for column, weight in zip(table.columns, weights, strict=True):
        column.width = box.width * weight // sum(weights)

    cells = []
    for number, texts in enumerate(grid.rows):
        row = list(table.rows[number].cells)
        widths = [column.width for column in table.columns]
        if len(texts) < columns:
            row[len(texts) - 1].merge(row[-1])
            widths[len(texts) - 1] = sum(widths[len(texts) - 1 :])
        for column, cell in enumerate(row):
            text, is_box = "".join(texts[column : column + 1]), grid.is_diagram and column > 0
            points = points_for([text], Box(0, 0, widths[column], height), 32 if is_box else 24)
            cells.append((cell, text, is_box, points, number == len(grid.rows) - 1, column))
    for cell, text, is_box, _, is_last, column in cells:
        write(cell.text_frame, [text], min(each[3] for each in cells if each[2] == is_box))
        cell.vertical_anchor = MSO_ANCHOR.MIDDLE
        _style(
            cell, grid.is_diagram, (INK if is_last else _BOX) if is_box and text else PAPER, column
        )
    return frame


def _style(cell: Any, is_diagram: bool, fill: str, column: int) -> None:
    """The gaps between a diagram's boxes are borders in the colour of its paper."""
    (paragraph,) = cell.text_frame.paragraphs
    paragraph.alignment = PP_ALIGN.LEFT if fill == PAPER else PP_ALIGN.CENTER
    for run in paragraph.runs:
        run.font.bold, run.font.color.rgb = column == 0, RGBColor.from_string(ink_on(fill)[1:])
        if re.fullmatch("[ACGT-]{2,}", run.text):  # Or two gaps would read as one.
            run.font._element.set("spc", "600")
    cell.fill.solid()
    cell.fill.fore_color.rgb = RGBColor.from_string(fill[1:])
    colour = f'<a:srgbClr val="{(PAPER if is_diagram else BASELINE)[1:]}"/>'
    for place, side in enumerate("LRTB" if is_diagram else "B"):
        line = f'<a:ln{side} {nsdecls("a")} w="{Pt(12 if is_diagram else 0.75)}">'
        border = parse_xml(f"{line}<a:solidFill>{colour}</a:solidFill></a:ln{side}>")
        cell._tc.get_or_add_tcPr().insert(place, border)
