"""An object that lives in a process of its own, since drivers abort and hang."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Generic, TypeVar

from bench._backends.base import CompileError
from bench._errors import CannotRunError
from bench._measure.comparing import WrongOutputError

T = TypeVar("T")
R = TypeVar("R")

FINDINGS = (WrongOutputError, CompileError, CannotRunError)
"""These pass from a worker to its caller, and leave it running."""

_EXIT_GRACE_S = 5.0


class WorkerError(Exception):
    """The worker raised, died or hung. It has been ended, since its driver may be broken."""


class HangError(WorkerError):
    """The worker ran out of time."""


class Worker(Generic[T]):
    """Builds ``build(*arguments)`` in a new process, and calls its methods there."""

    def __init__(self, build: Callable[..., T], *arguments: object) -> None:
        # A forked copy of a process that has used a driver hangs.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._log = tempfile.NamedTemporaryFile(prefix="bench-", delete=False)  # noqa: SIM115
        self._process = context.Process(
            target=_serve, args=(theirs, self._log.name, build, arguments), daemon=True
        )
        self._process.start()
        theirs.close()

    def call(self, method: Callable[..., R], *arguments: object, timeout_s: float) -> R:
        try:
            self._connection.send((method, arguments))
            if not self._connection.poll(timeout_s):
                self.close(grace_s=0)
                raise HangError(f"no answer within {timeout_s:.0f} s, so the worker was ended")
            result: R
            result, error = self._connection.recv()
        except (EOFError, OSError):
            reason = self._cause_of_death()
            self.close()
            raise WorkerError(reason) from None
        except KeyboardInterrupt:
            self.close(grace_s=0)
            raise
        if isinstance(error, WorkerError):
            self.close()
        if error is not None:
            raise error
        return result

    def close(self, grace_s: float = _EXIT_GRACE_S) -> None:
        self._connection.close()
        self._process.join(grace_s)
        self._process.kill()
        self._process.join(_EXIT_GRACE_S)
        self._log.close()
        with suppress(OSError):
            Path(self._log.name).unlink()

    def _cause_of_death(self) -> str:
        self._process.join(_EXIT_GRACE_S)
        code = self._process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f"the worker died ({how})" + (f": {lines[-1]}" if lines else "")


def _serve(
    connection: Connection, log: str, build: Callable[..., Any], arguments: tuple[object, ...]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Drivers print from C. That stays out of the results, and explains a crash.
    with open(log, "ab") as file:  # noqa: PTH123
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    with suppress(OSError):
        Path(log).unlink()

    target = None
    while True:
        try:
            method, method_arguments = connection.recv()
        except EOFError:
            break
        try:
            target = build(*arguments) if target is None else target
            connection.send((method(target, *method_arguments), None))
        except FINDINGS as error:
            connection.send((None, error))
        except Exception as error:
            connection.send((None, WorkerError(f"{type(error).__name__}: {error}")))
    with suppress(Exception):
        getattr(target, "close", lambda: None)()
    os._exit(0)  # Drivers have been known to abort or hang while they clean up.


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
