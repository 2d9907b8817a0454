"""PHYLIP. A file does not say which dialect it is in, so each is tried against its header."""

import re
from collections.abc import Callable, Iterator

from bench._inputs.faults import InputError, Room, shown
from bench._inputs.lines import COMMENT_MARKS, WHITESPACE, numbered_lines, stray_byte
from bench._inputs.records import Records, decode_title

PHYLIP_HEADER = rb"([0-9]{1,18})[ \t]+([0-9]{1,18})(?:[ \t]+([IS]))?[ \t]*$"

_Line = tuple[int, bytes]
_Rows = list[tuple[bytes, bytearray]]
_Naming = Callable[[bytes], tuple[bytes, bytes]]

_NAME_WIDTH = 10
# The lines, a reading that is kept, and the one that is tried.
_COPIES, _BYTES_PER_LINE = 3, 256


def read_phylip(text: bytes, start: int) -> Records:
    needed = _COPIES * len(text) + _BYTES_PER_LINE * text.count(b"\n")
    Room().require(needed, "trying the dialects of PHYLIP")
    return Records.join(
        (decode_title(name), row)
        for number, header, lines in _data_sets(text, start)
        for name, row in _only_reading(number, header, lines)
    )


def _data_sets(text: bytes, start: int) -> list[tuple[int, re.Match[bytes], list[_Line]]]:
    pattern = re.compile(PHYLIP_HEADER, re.IGNORECASE)
    sets: list[tuple[int, re.Match[bytes], list[_Line]]] = []
    for number, line in numbered_lines(text, start):
        if header := pattern.match(line):
            sets.append((number, header, []))
        elif not sets:
            raise InputError(f"line {number} is not a PHYLIP header: rows, then columns")
        elif not line.startswith(COMMENT_MARKS):
            sets[-1][2].append((number, line))
    return sets


def _only_reading(number: int, header: re.Match[bytes], lines: list[_Line]) -> _Rows:
    count, width = int(header[1]), int(header[2])
    layouts = {b"I": [_interleaved], b"S": [_sequential], b"": [_interleaved, _sequential]}
    found: _Rows = []
    for layout in layouts[(header[3] or b"").upper()] if 0 < count <= len(lines) else ():
        rows = next(_readings(layout, lines, count, width), found)
        if found and rows != found:
            raise InputError(
                f"the rows below line {number} can be read as interleaved or as sequential; "
                "end that line with I or S"
            )
        found = rows
    if not found:
        last = lines[-1][0] if lines else number
        raise InputError(
            f"line {number} declares {count:,} PHYLIP rows of {width:,} columns, and the text up "
            f"to line {last} holds something else; is the file cut short?"
        )
    _vet_letters(number, found)
    return found


def _readings(
    layout: Callable[[list[_Line], int, int, _Naming], _Rows],
    lines: list[_Line],
    count: int,
    width: int,
) -> Iterator[_Rows]:
    for naming in (_name_up_to_a_space, _name_of_fixed_width):
        rows = layout(lines, count, width, naming)
        if len(rows) == count and all(len(row) == width for _, row in rows):
            yield rows


def _interleaved(lines: list[_Line], count: int, width: int, naming: _Naming) -> _Rows:
    rows = [_start_row(line, naming) for _, line in lines[:count]]
    for index, (_, line) in enumerate(lines[count:]):
        rows[index % count][1].extend(line.translate(None, WHITESPACE))
    return rows


def _sequential(lines: list[_Line], count: int, width: int, naming: _Naming) -> _Rows:
    rows: _Rows = []
    for _, line in lines:
        if rows and len(rows[-1][1]) < width:
            rows[-1][1].extend(line.translate(None, WHITESPACE))
        else:
            rows.append(_start_row(line, naming))
    return rows


def _start_row(line: bytes, naming: _Naming) -> tuple[bytes, bytearray]:
    name, rest = naming(line)
    return name, bytearray(rest.translate(None, WHITESPACE))


def _name_up_to_a_space(line: bytes) -> tuple[bytes, bytes]:
    name = line.split(maxsplit=1)[0]
    return name, line[len(name) :]


def _name_of_fixed_width(line: bytes) -> tuple[bytes, bytes]:
    return line[:_NAME_WIDTH].strip(), line[_NAME_WIDTH:]


def _vet_letters(number: int, rows: _Rows) -> None:
    for name, row in rows:
        place = f"row {shown(name)} below line {number}"
        if fault := stray_byte(bytes(row)):
            raise InputError(f"{place} has {fault}")
        if b"." in row and b"." not in rows[0][1]:
            raise InputError(
                f"{place} has a '.', which in PHYLIP is a gap or a copy of the first row; "
                "write '-' or the residue"
            )
