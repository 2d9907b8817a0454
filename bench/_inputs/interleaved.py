"""Clustal and Stockholm: blocks in which each line is a name and a stretch of that row.

Biopython's time grows with the square of a row's length: on 20 rows of a million columns, it takes
over ten times as long. It also accepts Stockholm that is cut before its closing `//`.
"""

import re

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import COMMENT_MARKS, numbered_lines, vetted
from bench._inputs.records import NamedRows, decode_title

CLUSTAL_HEADER = rb"CLUSTAL[WXO2]*\b|Kalign .*Clustal|[A-Z].{0,50} multiple sequence alignment"
STOCKHOLM_HEADER = rb"#[ \t]*STOCKHOLM[ \t]+[0-9]"

_CONSERVATION = b"*:. \t"
# A name, a buffer and their entries, beside the sequence.
_BYTES_PER_ROW = 256


class _Alignment:
    def __init__(self, room: Room, spacing: int = 0) -> None:
        """Let a name repeat in a block until two rows stand more than `spacing` lines apart."""
        self._room, self._spacing = room, spacing
        self._rows, self._names = list[tuple[bytes, bytearray]](), set[bytes]()
        self._lines, self.last_line = 0, 0

    def add(self, number: int, name: bytes, stretch: bytes) -> None:
        if self._lines and number - self.last_line > self._spacing:
            self._spacing = 0
        if self._lines == len(self._rows) and (self._spacing or name not in self._names):
            self._names.add(name)
            self._rows.append((name, bytearray()))
            self._room.require(_BYTES_PER_ROW * len(self._rows), "holding its rows")
        expected, row = self._rows[self._lines % len(self._rows)]
        if name != expected:
            raise InputError(
                f"line {number} has the row {shown(name)} where {shown(expected)} is due; "
                "every block needs the same names in the same order"
            )
        if self._lines and len(self._rows) == 1 and number == self.last_line + 1:
            raise InputError(f"line {number} repeats the name {shown(name)} within a block")
        row += vetted(stretch, number)
        self._lines, self.last_line = self._lines + 1, number

    def take_rows(self) -> NamedRows:
        width = len(self._rows[0][1]) if self._rows else 0
        names, period = [name for name, _ in self._rows], len(self._names)
        is_one_block = 1 < period < len(names) == self._lines
        if is_one_block and names == names[:period] * (len(names) // period):
            raise InputError(
                f"the block that ends on line {self.last_line} repeats all of its names in order; "
                "if it is several blocks, put a blank line between them"
            )
        for name, row in self._rows:
            if len(row) != width:
                raise InputError(
                    f"in the alignment that ends on line {self.last_line}, {shown(name)} has "
                    f"{len(row):,} columns and the first row {width:,}; is the file cut short?"
                )
            yield decode_title(name), bytes(row)
            row.clear()


def read_clustal(text: bytes, start: int) -> NamedRows:
    """Yield Clustal's rows. Two in a block may share a name, since MAFFT cuts names short."""
    (room := Room()).require(2 * len(text), "joining its blocks")
    alignment, header = _Alignment(room), re.compile(CLUSTAL_HEADER, re.IGNORECASE)
    # The blank lines below the header show whether the file's were lost or doubled.
    spacing = 1 if re.compile(rb".*\n\s*\n").match(text, start) else 0
    if re.compile(rb".*(\n *){4}").match(text, start) and not re.search(rb"\S *\n *\S", text):
        spacing = 2
    for index, (number, line) in enumerate(numbered_lines(text, start)):
        fields = line.split(maxsplit=3)
        is_row = len(fields) == 2 or (len(fields) == 3 and fields[2].isdigit())
        if line.startswith(COMMENT_MARKS) or not line.strip(_CONSERVATION):
            continue
        if index == 0 or (not is_row and header.match(line)):
            yield from alignment.take_rows()
            alignment = _Alignment(room, spacing)
        elif is_row:
            alignment.add(number, fields[0], fields[1])
        else:
            raise InputError(f"line {number} is not a Clustal row: a name, then its sequence")
    yield from alignment.take_rows()


def read_stockholm(text: bytes, start: int) -> NamedRows:
    (room := Room()).require(2 * len(text), "joining its blocks")
    alignment, header = _Alignment(room), re.compile(STOCKHOLM_HEADER, re.IGNORECASE)
    is_open, number = False, 0
    for number, line in numbered_lines(text, start):
        if line == b"//":
            yield from alignment.take_rows()
            alignment, is_open = _Alignment(room), False
        elif header.match(line):
            if alignment.last_line:
                raise InputError(f"line {number} starts an alignment before '//' ends the last")
            is_open = True
        elif not line.startswith(COMMENT_MARKS):
            fields = line.split(maxsplit=2)
            if len(fields) != 2:
                raise InputError(f"line {number} is not a Stockholm row: a name, then its sequence")
            alignment.add(number, fields[0], fields[1].replace(b"_", b"-"))
            is_open = True
    if is_open:
        raise InputError(f"no '//' follows line {number}; is the file cut short?")
