"""Text from bytes, by their byte-order mark or else as UTF-8; and text for a shell."""

import io
import re
import shlex
import sys


def decode(data: bytes) -> str:
    """Return the text without its mark. Every line ends in LF, and a stray byte becomes U+FFFD."""
    return open_text(data, errors="replace").read().removeprefix("\ufeff")


def open_text(data: bytes, errors: str) -> io.TextIOWrapper:
    """Return a reader of the text, for what is too large to decode at once. A mark may remain."""
    from charset_normalizer.utils import identify_sig_or_bom  # Slow to import.

    marked, _ = identify_sig_or_bom(data)
    return io.TextIOWrapper(io.BytesIO(data), marked or "utf-8", errors, newline=None)


def shell_word(text: str) -> str:
    """Quote one word of a command, if it needs that. On Windows the shell is PowerShell."""
    if sys.platform != "win32":
        return shlex.quote(text)
    is_plain = re.fullmatch(r"[\w=:./\\+-]+", text)
    return text if is_plain else "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
