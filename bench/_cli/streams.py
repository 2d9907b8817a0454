"""Standard output and error that are full, closed or left by their reader cost no work."""

import codecs
import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

_ASCII = {"×": "x", "µ": "u", "≈": "~", "−": "-"}
# Windows reports a pipe without a reader as an invalid argument.
_NO_READER = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)


class _Forgiving(io.BufferedIOBase):
    """Keeps the first error in writing, and discards all that follows it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.fault: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            if not self.fault:
                self._stream.buffer.write(data)
                self._stream.flush()
        except OSError as error:
            self.fault = error
            with suppress(OSError):  # Or Python's last flush would fail as well.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()


@contextmanager
def forgiving_streams() -> Iterator[None]:
    codecs.register_error("bench.ascii", _in_ascii)
    with redirect_stdout(_forgiving(sys.stdout)), redirect_stderr(_forgiving(sys.stderr)):
        yield


def output_fault() -> OSError | None:
    """Give the error with which standard output was lost, if it was."""
    return getattr(getattr(sys.stdout, "buffer", None), "fault", None)


def why_output_is_lost() -> str:
    """Give nothing if the reader has left, as `head` does."""
    fault = output_fault()
    return str(fault.strerror) if fault and fault.errno not in _NO_READER else ""


def _forgiving(stream: TextIO | None) -> TextIO:
    if stream is None:
        # The null device takes the free descriptor, which a results file could otherwise get.
        buffer = _Forgiving(stream := open(os.devnull, "w"))  # noqa: PTH123, SIM115
        buffer.fault = OSError(errno.EBADF, "it is closed")
    elif isinstance(stream, io.TextIOWrapper):
        buffer = _Forgiving(stream)
    else:
        return stream
    raw: Any = buffer
    return io.TextIOWrapper(raw, stream.encoding, "bench.ascii", write_through=True)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _ASCII.get(error.object[error.start], "?"), error.start + 1
