"""Bytes as text: in the encoding of their byte-order mark, or else in UTF-8."""

import io


def decode(data: bytes) -> str:
    """Return the text without its mark. Every line ends in LF, and a stray byte becomes U+FFFD."""
    return open_text(data, errors="replace").read().removeprefix("\ufeff")


def open_text(data: bytes, errors: str) -> io.TextIOWrapper:
    """Return a reader of the text, for what is too large to decode at once. A mark may remain."""
    from charset_normalizer.utils import identify_sig_or_bom  # Slow to import.

    marked, _ = identify_sig_or_bom(data)
    return io.TextIOWrapper(io.BytesIO(data), marked or "utf-8", errors, newline=None)
