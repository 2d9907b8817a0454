"""Clustal and Stockholm: blocks in which each line is a name and a stretch of that row."""

import re
from collections.abc import Iterator

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import COMMENT_MARKS, numbered_lines, printable
from bench._inputs.records import Records, decode_title

CLUSTAL_HEADER = rb"CLUSTAL[WXO2]*\b|[A-Z].{0,50} multiple sequence alignment"
STOCKHOLM_HEADER = rb"#[ \t]*STOCKHOLM[ \t]+[0-9]"

_CONSERVATION = b"*:. \t"
# A name, a buffer and their entries, beside the sequence.
_BYTES_PER_ROW = 256


class _Alignment:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._names: list[bytes] = []
        self._rows: dict[bytes, bytearray] = {}
        self._lines, self.last_line = 0, 0

    def add(self, number: int, name: bytes, stretch: bytes) -> None:
        """Blocks are told by their names, since blank lines get lost and doubled."""
        if self._lines == len(self._names) and name not in self._rows:
            self._names.append(name)
            self._rows[name] = bytearray()
            self._room.require(_BYTES_PER_ROW * len(self._names), "holding its rows")
        expected = self._names[self._lines % len(self._names)]
        if name != expected:
            raise InputError(
                f"line {number} has the row {shown(name)} where {shown(expected)} is due; "
                "every block needs the same names, each once and in the same order"
            )
        if self._lines and len(self._names) == 1 and number == self.last_line + 1:
            raise InputError(f"line {number} repeats the name {shown(name)} within a block")
        self._rows[name] += printable(stretch, number)
        self._lines, self.last_line = self._lines + 1, number

    def take_rows(self) -> Iterator[tuple[str, bytearray]]:
        width = len(self._rows[self._names[0]]) if self._names else 0
        for name in self._names:
            row = self._rows.pop(name)
            if len(row) != width:
                raise InputError(
                    f"in the alignment that ends on line {self.last_line}, {shown(name)} has "
                    f"{len(row):,} columns and the first row {width:,}; is the file cut short?"
                )
            yield decode_title(name), row


def read_clustal(text: bytes, start: int) -> Records:
    return Records.join(_clustal_rows(text, start, _room_for_rows(text)))


def read_stockholm(text: bytes, start: int) -> Records:
    return Records.join(_stockholm_rows(text, start, _room_for_rows(text)))


def _room_for_rows(text: bytes) -> Room:
    room = Room()
    room.require(2 * len(text), "joining its blocks")
    return room


def _clustal_rows(text: bytes, start: int, room: Room) -> Iterator[tuple[str, bytearray]]:
    alignment, header = _Alignment(room), re.compile(CLUSTAL_HEADER, re.IGNORECASE)
    for index, (number, line) in enumerate(numbered_lines(text, start)):
        fields = line.split(maxsplit=3)
        is_row = len(fields) == 2 or (len(fields) == 3 and fields[2].isdigit())
        if line.startswith(COMMENT_MARKS) or not line.strip(_CONSERVATION):
            continue
        if index == 0 or (not is_row and header.match(line)):
            yield from alignment.take_rows()
            alignment = _Alignment(room)
        elif is_row:
            alignment.add(number, fields[0], fields[1])
        else:
            raise InputError(f"line {number} is not a Clustal row: a name, then its sequence")
    yield from alignment.take_rows()


def _stockholm_rows(text: bytes, start: int, room: Room) -> Iterator[tuple[str, bytearray]]:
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
            alignment.add(number, *fields)
            is_open = True
    if is_open:
        raise InputError(f"no '//' follows line {number}; is the file cut short?")
