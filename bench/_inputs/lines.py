"""Walking through a text by lines, and what any line of sequence must satisfy."""

from collections.abc import Iterator
from itertools import pairwise

from bench._inputs.faults import InputError, Room
from bench._units import MIB, format_size

COMMENT_MARKS = (b"#", b";")
WHITESPACE = b" \t\n\v\f"

_PRINTABLE = bytes(range(0x21, 0x7F))
# The piece, its line, that line's fields, and the row that takes them.
_COPIES_OF_A_LINE = 4


def line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def line_end(text: bytes, offset: int) -> int:
    """Just past the newline."""
    return text.find(b"\n", offset) + 1 or len(text)


def numbered_lines(text: bytes, start: int) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank, without the spaces around them."""
    first = line_number(text, start)
    for begin, end in pairwise(_cuts(text, start)):
        lines = text[begin:end].split(b"\n")
        yield from (pair for pair in enumerate(map(bytes.strip, lines), first) if pair[1])
        first += len(lines) - 1


def require_room_for_lines(text: bytes) -> None:
    longest = max(end - begin for begin, end in pairwise(_cuts(text, 0)))
    Room().require(_COPIES_OF_A_LINE * longest, f"reading a line of {format_size(longest)}")


def printable(sequence: bytes, number: int) -> bytes:
    if fault := stray_byte(sequence):
        raise InputError(f"line {number} has {fault}")
    return sequence


def stray_byte(sequence: bytes) -> str:
    """An invisible byte would count as a residue and shift every position after it."""
    if strays := sequence.translate(None, _PRINTABLE):
        return (
            f"the byte 0x{strays[0]:02x} in column {sequence.index(strays[0]) + 1:,} of its "
            "sequence, which is neither a residue nor a gap"
        )
    return ""


def _cuts(text: bytes, start: int) -> Iterator[int]:
    yield start
    while start < len(text):
        start = line_end(text, start + MIB)
        yield start
