"""A C or Fortran library can end the process with any status, which could pass for a result."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_MESSAGE = b"error: a compiled library that a workload calls ended the process, before any result\n"


@contextmanager
def no_silent_exit(status: int) -> Iterator[None]:
    """Turn a call of C's `exit` into a message and this status. It needs GNU's C library."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, owner, is_running = ctypes.CDLL(None), os.getpid(), True

    def on_exit(_: int) -> None:
        if is_running and os.getpid() == owner:
            os.write(2, _MESSAGE)
            os._exit(status)

    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(on_exit)
    libc["__cxa_atexit"](handler, None, handler)
    try:
        yield
    finally:
        is_running = False
        libc["__cxa_finalize"](handler)  # This calls the handler, and removes it.
