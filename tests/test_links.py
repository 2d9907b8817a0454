"""Every relative link of the README, the upgrade steps and the manual leads somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from support import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors_of(page):
    """Name each heading as GitHub does."""
    tokens = tokens_of(page)
    headings = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    for link in filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline)):
        if not (parts := urlsplit(link)).scheme:
            target, anchor = page.parent / unquote(parts.path or page.name), unquote(parts.fragment)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_picture_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b.c`\n\n[1](#a-bc) [2](page.md#d) [3](gone.md) ![4](gone.png)\n")
    assert list(broken_links(page)) == ["page.md#d", "gone.md", "gone.png"]
