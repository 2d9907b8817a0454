"""Which of a template's layouts suit our slides."""

from collections.abc import Iterator
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.presentation import Presentation

FOOTERS = PP_PLACEHOLDER.DATE, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER
TITLES = PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE
BODIES = PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.SUBTITLE


def of_type(page: Any, *types: PP_PLACEHOLDER) -> list[Any]:
    """Give those placeholders of a slide or a layout, the largest first."""
    found = (each for each in page.placeholders if each.placeholder_format.type in types)
    return sorted(found, key=lambda each: -(each.width or 0) * (each.height or 0))


def title_layout(deck: Presentation) -> Any:
    """Give the layout that comes nearest to a title at the top with one large place under it."""

    def faults(layout: Any) -> tuple[bool, bool, int, int]:
        title, others = of_type(layout, *TITLES)[0], len([*layout.placeholders])
        bodies = of_type(layout, PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.BODY)
        is_low = (title.top or 0) + (title.height or 0) > (deck.slide_height or 0) / 3
        area = sum((each.width or 0) * (each.height or 0) for each in bodies[:1])
        return is_low, not bodies, others - len(of_type(layout, *FOOTERS)), -area

    return min(_titled(deck), key=faults, default=None)


def cover_layout(deck: Presentation) -> Any:
    covers = (each for each in _titled(deck) if of_type(each, PP_PLACEHOLDER.SUBTITLE))
    return next(covers, None) or title_layout(deck)


def _titled(deck: Presentation) -> Iterator[Any]:
    layouts = (layout for master in deck.slide_masters for layout in master.slide_layouts)
    return (layout for layout in layouts if of_type(layout, *TITLES))
