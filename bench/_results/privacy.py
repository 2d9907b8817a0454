"""Results are sent around, so they hold only text that the suite composed.

Anyone else's text, such as an exception's, a compiler's or a driver's, may name a user or a host.
"""

from typing import Self


class Redacted(str):
    """Our own words, which are stored, with the whole message beside them for the terminal.

    Whatever handles it as text gets our words alone. Only `in_full` gives the rest.
    """

    full: str

    def __new__(cls, stored: str, full: str = "") -> Self:
        text = super().__new__(cls, stored)
        text.full = full or stored
        return text


def in_full(text: str) -> str:
    return text.full if isinstance(text, Redacted) else text


def reworded(template: str, text: str) -> Redacted:
    """Put the text in place of the template's ``{}``, and keep both of its forms."""
    return Redacted(template.replace("{}", text), template.replace("{}", in_full(text)))
