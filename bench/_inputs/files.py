"""From a path to its records or its matrix. The path `-` is standard input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench._errors import UsageError
from bench._inputs.faults import InputError
from bench._inputs.formats import MATRIX, Input, recognise
from bench._inputs.records import Records
from bench._inputs.text import STANDARD_INPUT, read_text


def read_input(path: Path) -> Input:
    """A matrix comes as float64 CSR, with its duplicates summed and its symmetry written out."""
    with naming_faults(path):
        return _read(path, matrix_allowed=True)


def read_records(path: Path) -> Records:
    with naming_faults(path):
        records = _read(path, matrix_allowed=False)
    assert isinstance(records, Records)
    return records


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read {name_of(path)}: {error.strerror or error}") from error
    except InputError as error:
        raise UsageError(f"{name_of(path)}: {error}") from error


def _read(path: Path, matrix_allowed: bool) -> Input:
    text = read_text(path)
    if recognised := recognise(text):
        kind, start = recognised
        if kind is MATRIX and not matrix_allowed:
            raise InputError("it is a Matrix Market matrix, and sequences are needed here")
        content = kind.read(text, start)
        if not isinstance(content, Records) or len(content.row):
            return content
    raise UsageError(f"{name_of(path)} is empty: it holds no sequence")
