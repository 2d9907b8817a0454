"""From a path to its text: unpacked, in UTF-8, and with newlines as the only line ends."""

import io
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from bench._inputs.compression import out_of_tar, unpacked
from bench._inputs.faults import InputError, Room
from bench._text import open_text
from bench._units import MIB, format_size

STANDARD_INPUT = Path("-")

# The text, and what is made of it.
_COPIES = 2


def read_text(path: Path) -> bytes:
    text = out_of_tar(unpacked(_read_stored(path)))
    if not text.isascii() or b"\r" in text:  # Most genomes are spared this copy.
        text = _recoded(text)
    if b"\0" in text:
        raise InputError(
            f"not a text file (byte {text.index(0) + 1:,} is zero); UTF-16 needs a byte-order mark"
        )
    return text


def _read_stored(path: Path) -> bytes:
    room, stored, is_piped = Room(), io.BytesIO(), path == STANDARD_INPUT
    if is_piped and sys.stdin is None:
        raise InputError("it is closed")
    if not is_piped and path.is_file():
        size = path.stat().st_size
        room.require(_COPIES * size, f"reading its {format_size(size)}")
        return path.read_bytes()
    with nullcontext(sys.stdin.buffer) if is_piped else path.open("rb") as stream:
        while piece := stream.read(MIB):
            stored.write(piece)
            room.require(_COPIES * stored.tell(), "reading it")
    return stored.getvalue()


def _recoded(text: bytes) -> bytes:
    """Recode the text as UTF-8, keeping stray bytes so that names in any encoding survive."""
    reader, recoded = open_text(text, "surrogateescape"), io.BytesIO()
    try:
        for piece in iter(partial(reader.read, MIB), ""):
            # Files joined with `cat` each bring their mark.
            recoded.write(piece.replace("\ufeff", "").encode(errors="surrogateescape"))
    except UnicodeError as error:
        name = reader.encoding.upper().replace("_", "-")
        place = f"at or before byte {cast(BinaryIO, reader.buffer).tell():,}"
        raise InputError(f"the {name} text is damaged or cut short, {place}") from error
    return recoded.getvalue()
