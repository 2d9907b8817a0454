"""Unpacking through xopen and tarfile, with checks for the damage that they pass over."""

import bz2
import io
import lzma
import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from xopen import xopen

from bench._inputs.faults import InputError, Room
from bench._inputs.foreign import ForeignFormatError, refuse_foreign
from bench._units import KIB, MIB, format_size

_BGZIP = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_AFTER_PADDING = re.compile(rb"[^\0]")
# SuiteSparse puts right-hand sides and coordinates beside NAME/NAME.mtx.
_MAIN_MATRIX = re.compile(r"(?:^|/)([^/]+)/\1\.mtx$")
_OTHER_TAR = "it is a tar archive that is damaged, or has no single file in a format that is read"


def unpacked(stored: bytes) -> bytes:
    """Return the content. It may take half of the free memory, since a reader copies it."""
    room, content, size, keeping = Room(), io.BytesIO(), 0, True
    for piece, consumed in _pieces(stored):
        if not size:
            refuse_foreign(piece, 0)
        if piece is stored:
            return stored
        size += len(piece)
        if 2 * size > room.free:
            raise InputError(
                f"unpacking it gives over {format_size(room.free // 2)}, reading takes twice as "
                f"much memory, and {format_size(room.free)} is free"
            )
        # What is unlikely to fit is only counted, which is quicker and starves nobody.
        if keeping := keeping and 2 * size * len(stored) // consumed <= room.free:
            content.write(piece)
    if not keeping:
        content = io.BytesIO()
        content.writelines(piece for piece, _ in _pieces(stored))
    return content.getvalue()


def out_of_tar(content: bytes) -> bytes:
    """Return a tar archive's only file or its main matrix, and any other content as it is."""
    members: list[tarfile.TarInfo] = []
    with suppress(tarfile.TarError, ValueError, ForeignFormatError):
        members.extend(archive := tarfile.TarFile(fileobj=io.BytesIO(content)))
        # macOS adds a `._` file for each that it packs.
        files = [each for each in members if each.isfile() and "/._" not in f"/{each.name}"]
        (chosen,) = [each for each in files if _MAIN_MATRIX.search(each.name)] or files
        # tarfile takes a damaged or missing header for the end of the archive.
        end = members[-1].offset_data + members[-1].size
        is_whole = len(content) - end >= KIB and not _AFTER_PADDING.search(content, end)
        if is_whole and not chosen.issparse() and (file := archive.extractfile(chosen)):
            return unpacked(file.read())
    if members:
        raise ForeignFormatError(f"{_OTHER_TAR}; this unpacks it: tar -xkf FILE")
    return content


def _pieces(stored: bytes) -> Iterator[tuple[bytes, int]]:
    """Yield each piece of the content, with the number of stored bytes read so far."""
    source = io.BytesIO(stored)
    try:
        with xopen(source, "rb", threads=0) as file:
            pieces = iter([stored]) if file is source else iter(partial(file.read, MIB), b"")
            if isinstance(file, bz2.BZ2File | lzma.LZMAFile):
                new = bz2.BZ2Decompressor if type(file) is bz2.BZ2File else lzma.LZMADecompressor
                pieces = _every_stream(stored, source, new)
            yield from ((piece, source.tell()) for piece in pieces if piece)
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        raise InputError(
            f"the compressed data is damaged or cut short, at or before byte {source.tell():,} "
            f"({error})"
        ) from error
    # Cut between two blocks, it would still be valid gzip.
    if _BGZIP.match(stored) and not stored.endswith(bytes(8)):
        raise InputError(f"the bgzip data is cut short: no end marker follows byte {len(stored):,}")


def _every_stream(stored: bytes, source: io.BytesIO, new: Callable[[], Any]) -> Iterator[bytes]:
    """Unpack every bzip2 or xz stream. xopen takes a damaged later one for the file's end."""
    start = 0
    while stream := _AFTER_PADDING.search(stored, start):
        decompressor = new()
        source.seek(stream.start())
        while not decompressor.eof:
            data = source.read(64 * KIB) if decompressor.needs_input else b""
            if decompressor.needs_input and not data:
                raise EOFError("it ends before its end marker")
            yield decompressor.decompress(data, MIB)
        start = source.tell() - len(decompressor.unused_data)
