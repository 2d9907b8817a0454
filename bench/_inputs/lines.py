"""Walking through a text by lines, and what any line of sequence must satisfy."""

import io
import string
from collections.abc import Iterator

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.records import GAPS
from bench._units import format_size

COMMENT_MARKS = (b"#", b";")
WHITESPACE = b" \t\n\v\f"
LETTERS = string.ascii_letters.encode()
SYMBOLS = LETTERS + b"*" + GAPS
"""The bytes that a sequence may hold, unless its format says otherwise. `*` is a stop codon."""

# The line as read and as stripped, its fields, and the row that takes them.
_COPIES_OF_A_LINE = 4


def line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def line_end(text: bytes, offset: int) -> int:
    """Return the offset just past the line's newline."""
    return text.find(b"\n", offset) + 1 or len(text)


def numbered_lines(text: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """Return the lines that are not blank, without the spaces around them."""
    lines = enumerate(map(bytes.strip, line_stream(text, start)), line_number(text, start))
    return (pair for pair in lines if pair[1])


def line_stream(text: bytes, start: int) -> io.BytesIO:
    """Return the text from that offset on, if there is room to work on its longest line."""
    longest = max(map(len, stream := io.BytesIO(text)))
    Room().require(_COPIES_OF_A_LINE * longest, f"reading a line of {format_size(longest)}")
    stream.seek(start)
    return stream


def vetted(sequence: bytes, number: int) -> bytes:
    if fault := stray_byte(sequence):
        raise InputError(f"line {number} has {fault}")
    return sequence


def stray_byte(sequence: bytes, allowed: bytes = SYMBOLS) -> str:
    """Describe the first byte that is not allowed, which would shift every position after it."""
    if not (stray := sequence.translate(None, allowed)[:1]):
        return ""
    name = shown(stray) if b" " < stray <= b"~" else f"the byte 0x{stray.hex()}"
    return (
        f"{name} in column {sequence.index(stray) + 1:,} of its sequence, which is neither a "
        "residue nor a gap; remove it, or write a letter (N or X if unknown) or '-'"
    )
