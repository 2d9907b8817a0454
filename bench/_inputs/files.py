"""From a path to its records."""

import codecs
import io
from pathlib import Path

from xopen import xopen

from bench._errors import UsageError
from bench._inputs.formats import FormatError, parse
from bench._inputs.records import Records


def read_records(path: Path) -> Records:
    try:
        records = Records.join(parse(_as_utf8_lines(_decompress(path.read_bytes()))))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (FormatError, UnicodeError) as error:
        raise UsageError(f"{path}: {error}") from error
    if not len(records.row):
        raise UsageError(f"{path} is empty: it holds no sequence")
    return records


def _decompress(stored: bytes) -> bytes:
    try:
        # Given no name, xopen goes by the content.
        with xopen(io.BytesIO(stored), "rb", threads=0) as file:
            return file.read()
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        raise FormatError(f"the compressed data is damaged or cut short ({error})") from error


def _as_utf8_lines(text: bytes) -> bytes:
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = text.decode("utf-16").encode()
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\0" in text:
        raise FormatError(f"not a text file (byte {text.index(0) + 1} is zero)")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
