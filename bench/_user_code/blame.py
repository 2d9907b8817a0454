"""From an exception to one line that names the place in the user's code."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench._errors import CodeError, UsageError
from bench._user_code.modules import is_users

_NO_ONES_FAULT = KeyboardInterrupt, GeneratorExit, MemoryError


def blame(error: BaseException) -> CodeError:
    """Name the innermost line of the user's that the error passed through, if there is one."""
    if isinstance(error, CodeError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if is_users(frame.filename)]
    kind = type(error).__name__
    cause = f"{kind}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        places, cause = [(error.filename, error.lineno)], error.msg
    if not places:
        return CodeError(cause, kind)
    file, line = places[-1]
    return CodeError(f"{file}:{line}: {cause}", f"{Path(file).name}:{line}: {kind}")


@contextmanager
def blaming(*passing: type[Exception]) -> Iterator[None]:
    """Turn any other error than those into a `CodeError`."""
    known: tuple[type[BaseException], ...] = (*_NO_ONES_FAULT, UsageError, *passing)
    try:
        yield
    except known:
        raise
    except BaseException as error:
        raise blame(error) from error
