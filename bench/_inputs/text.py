"""From a path to its text: unpacked, in UTF-8, and with newlines as the only line ends."""

import codecs
import io
import os
import stat
import sys
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bench._inputs.compression import compression_of, unpack
from bench._inputs.faults import InputError, Room
from bench._units import MIB, format_size

STANDARD_INPUT = Path("-")

# The text, and what is made of it.
_COPIES = 2
# UTF-32 comes first, since its mark starts with that of UTF-16.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read_text(path: Path) -> bytes:
    text = _read_stored(path)
    if kind := compression_of(text):
        text = _unpacked(text, kind)
    text = _recoded(text)
    if b"\0" in text:
        raise InputError(
            f"not a text file (byte {text.index(0) + 1:,} is zero); unpack a zip or tar archive "
            "first, and give UTF-16 a byte-order mark"
        )
    # Files joined with `cat` each bring their mark. The search for one byte is far quicker.
    return text.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[:1] in text else text


def _read_stored(path: Path) -> bytes:
    if path == STANDARD_INPUT:
        if sys.stdin is None:
            raise InputError("it is closed")
        return _read_stream(sys.stdin.buffer)
    # Unbuffered, or the whole content would be copied once more.
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return _read_stream(file)
        Room().require(_COPIES * status.st_size, f"reading its {format_size(status.st_size)}")
        return file.read()


def _read_stream(stream: BinaryIO) -> bytes:
    room, stored = Room(), io.BytesIO()
    while piece := stream.read(MIB):
        stored.write(piece)
        room.require(_COPIES * stored.tell(), "reading it")
    return stored.getvalue()


def _unpacked(stored: bytes, kind: str) -> bytes:
    room, text, size, keeping = Room(), io.BytesIO(), 0, True
    for piece, consumed in unpack(stored, kind):
        size += len(piece)
        expected = size * len(stored) // consumed
        if _COPIES * size > room.free:
            room.require(_COPIES * size, f"unpacking it, to about {format_size(expected)},")
        # What is unlikely to fit is only counted, which is quicker and starves nobody.
        keeping = keeping and _COPIES * expected <= room.free
        if keeping:
            text.write(piece)
    if not keeping:
        text = io.BytesIO()
        text.writelines(piece for piece, _ in unpack(stored, kind))
    return text.getvalue()


def _recoded(text: bytes) -> bytes:
    wide = next((name for name, marks in _MARKS.items() if text.startswith(marks)), None)
    if not wide and b"\r" not in text:
        return text
    # Latin-1 leaves every byte as it is, so that names in any encoding survive.
    reader = io.TextIOWrapper(io.BytesIO(text), wide or "latin-1", newline=None)
    recoded = io.BytesIO()
    try:
        for piece in iter(partial(reader.read, MIB), ""):
            recoded.write(piece.encode("utf-8" if wide else "latin-1"))
    except UnicodeDecodeError as error:
        raise InputError(
            f"the {str(wide).upper()} text is damaged or cut short, at or before byte "
            f"{reader.buffer.tell():,} ({error.reason})"
        ) from error
    return recoded.getvalue()
