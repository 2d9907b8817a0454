"""From a path to its records or its matrix. The path `-` is standard input."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench._errors import UsageError
from bench._inputs.faults import InputError
from bench._inputs.foreign import ForeignFormatError
from bench._inputs.formats import Input, recognise
from bench._inputs.matrices import read_matrix
from bench._inputs.records import Records
from bench._inputs.text import STANDARD_INPUT, read_text
from bench._text import shell_word


def read_input(path: Path, matrix_allowed: bool = True) -> Input:
    """Read records, or a float64 CSR matrix with duplicates summed and symmetry written out."""
    with naming_faults(path):
        text = read_text(path)
        if recognised := recognise(text):
            reader, start = recognised
            if reader is read_matrix and not matrix_allowed:
                raise InputError("it is a Matrix Market matrix, and sequences are needed here")
            content = reader(text, start)
            content = Records.join(content) if isinstance(content, Iterator) else content
            if not isinstance(content, Records) or len(content.row):
                return content
    raise UsageError(f"{name_of(path)} is empty: it holds no sequence")


def read_records(path: Path) -> Records:
    records = read_input(path, matrix_allowed=False)
    assert isinstance(records, Records)
    return records


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def command_for(path: Path, command: str) -> str:
    """Fill in PYTHON and FILE, quoted for the shell. A pipe has no name to give."""
    file = f"./{path}" if str(path).startswith("-") else str(path)
    python = shell_word(sys.executable)
    if sys.platform == "win32" and python != sys.executable:
        python = f"& {python}"  # PowerShell would only print it.
    words = {"PYTHON": python, "FILE": shell_word(file) if path.is_file() else "FILE"}
    return re.sub(r"\b(PYTHON|FILE)\b", lambda word: words[word[0]], command)


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read {name_of(path)}: {error.strerror or error}") from error
    except ForeignFormatError as error:
        raise UsageError(f"{name_of(path)}: {command_for(path, str(error))}") from error
    except InputError as error:
        raise UsageError(f"{name_of(path)}: {error}") from error
