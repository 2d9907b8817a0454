"""A template's pictures, without the authors, places and paths that cameras and editors add."""

import io
import re
import struct
from contextlib import suppress

from PIL import Image

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_KEPT_PNG_CHUNKS = b"IHDR PLTE tRNS gAMA cHRM sRGB iCCP sBIT pHYs IDAT IEND".split()
# Frames and tables, then the JFIF, ICC and Adobe headers, which say how to read the colours.
_KEPT_JPEG_SEGMENTS = *range(0xC0, 0xE0), 0xE0, 0xE2, 0xEE
_EMF_COMMENT = 70


def as_png(picture: bytes) -> bytes | None:
    """Return the pixels of a picture whose own format is not cleaned, or None for any other."""
    with suppress(OSError, ValueError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(picture), formats=("TIFF", "GIF", "BMP", "WEBP"))
        image.convert("RGBA").save(stored := io.BytesIO(), "PNG")
        return _bare_png(stored.getvalue())
    return None


def without_metadata(picture: bytes) -> bytes:
    if picture.startswith(_PNG_SIGNATURE):
        return _bare_png(picture)
    if picture.startswith(b"\xff\xd8"):
        return _bare_jpeg(picture)
    return _bare_emf(picture) if picture[40:44] == b" EMF" and picture[88:] else picture


def _bare_png(picture: bytes) -> bytes:
    kept, start = [_PNG_SIGNATURE], len(_PNG_SIGNATURE)
    while start < len(picture):
        end = start + 12 + int.from_bytes(picture[start : start + 4])
        if picture[start + 4 : start + 8] in _KEPT_PNG_CHUNKS:
            kept.append(picture[start:end])
        start = end
    return b"".join(kept)


def _bare_jpeg(picture: bytes) -> bytes:
    kept, start = [picture[:2]], 2
    while header := re.match(rb"\xff+([^\xff\xda])(..)", picture[start : start + 64], re.DOTALL):
        end = start + header.start(2) + int.from_bytes(header[2])
        if header[1][0] in _KEPT_JPEG_SEGMENTS:
            kept.append(picture[start:end])
        start = end
    return b"".join([*kept, picture[start:]])


def _bare_emf(picture: bytes) -> bytes:
    """Blank the description, and every comment that is not a drawing in EMF+."""
    kept, start = bytearray(picture), 0
    letters, offset = struct.unpack_from("<II", picture, 60)
    blanks = [slice(offset, offset + 2 * letters)]
    while start + 8 <= len(picture):
        kind, size = struct.unpack_from("<II", picture, start)
        if kind == _EMF_COMMENT and picture[start + 12 : start + 16] != b"EMF+":
            blanks.append(slice(start + 12, start + size))
        start += max(8, size)
    for blank in blanks:
        kept[blank] = bytes(len(kept[blank]))
    return bytes(kept)
