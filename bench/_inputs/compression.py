"""Unpacking by content, with no byte left unread."""

import bz2
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial

from xopen import xopen

from bench._inputs.faults import InputError
from bench._units import KIB, MIB

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor | zstd.ZstdDecompressor

_SIGNATURE = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9])|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"  # pzstd starts with a skippable frame.
)
_BGZIP = re.compile(rb"\x1f\x8b\x08\x04.{8}BC", re.DOTALL)
_EMPTY_GZIP_TRAILER = bytes(8)
_PADDING = re.compile(rb"\0*")
_LONGEST_ZSTD_WINDOW = zstd.DecompressionParameter.window_log_max.bounds()[1]
_DECOMPRESSORS: dict[str, Callable[[], _Decompressor]] = {
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
    "zstd": partial(
        zstd.ZstdDecompressor,
        options={zstd.DecompressionParameter.window_log_max: _LONGEST_ZSTD_WINDOW},
    ),
}


def compression_of(stored: bytes) -> str | None:
    match = _SIGNATURE.match(stored)
    return match.lastgroup if match else None


def unpack(stored: bytes, kind: str) -> Iterator[tuple[bytes, int]]:
    """Each piece of the content, with the stored bytes that have been read so far."""
    source = io.BytesIO(stored)
    pieces = _gzip(source) if kind == "gzip" else _streams(stored, source, _DECOMPRESSORS[kind])
    try:
        for piece in pieces:
            yield piece, source.tell()
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        raise InputError(
            f"the {kind} data is damaged or cut short, at or before byte {source.tell():,} "
            f"({error})"
        ) from error
    # Cut between two blocks, it would still be valid gzip.
    if _BGZIP.match(stored) and not stored.endswith(_EMPTY_GZIP_TRAILER):
        raise InputError(f"the bgzip data is cut short: no end marker follows byte {len(stored):,}")


def _gzip(source: io.BytesIO) -> Iterator[bytes]:
    with xopen(source, "rb", threads=0, format="gz") as file:
        yield from iter(partial(file.read, MIB), b"")


def _streams(
    stored: bytes, source: io.BytesIO, new_decompressor: Callable[[], _Decompressor]
) -> Iterator[bytes]:
    """The libraries' file classes take a damaged later stream for the end of the file."""
    while source.tell() < len(stored):
        decompressor = new_decompressor()
        while not decompressor.eof:
            data = source.read(64 * KIB) if decompressor.needs_input else b""
            if decompressor.needs_input and not data:
                raise EOFError("it ends before its end marker")
            yield decompressor.decompress(data, MIB)
        padding = _PADDING.match(stored, source.tell() - len(decompressor.unused_data))
        assert padding is not None
        source.seek(padding.end())
