"""An object that lives in a process of its own, since drivers abort and hang."""

import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Generic, TypeVar

from bench._errors import CannotRunError, CompileError, WrongOutputError
from bench._processes.guard import Guard, join_group

T = TypeVar("T")
R = TypeVar("R")

FINDINGS = (WrongOutputError, CompileError, CannotRunError)
"""These pass from a worker to its caller, and leave it running."""

_EXIT_GRACE_S = 5.0
_TICK_S = 0.5
_LOG_NAME, _LOG_TAIL_BYTES, _LAST_LINES = "output", 4096, 3


class WorkerError(Exception):
    """The worker raised, died or hung. It has been ended, since its driver may be broken."""


class HangError(WorkerError):
    """The worker ran out of time."""


class Worker(Generic[T]):
    """Builds ``build(*arguments)`` in a new process, and calls its methods there."""

    def __init__(self, build: Callable[..., T], *arguments: object) -> None:
        # A forked copy of a process that has used a driver hangs.
        context = multiprocessing.get_context("spawn")
        self._closing = threading.Lock()
        self._answer: Future[tuple[Any, Exception | None]] | None = None
        try:
            with ExitStack() as undo:
                self._guard = Guard(Path(tempfile.gettempdir()), "hetero-bench-worker-")
                undo.callback(self._guard.close)
                self._connection, theirs = context.Pipe()
                place = self._guard.group, self._guard.folder
                self._process = context.Process(
                    target=_serve, args=(theirs, *place, build, arguments), daemon=True
                )
                with theirs, _interrupts_held():
                    self._process.start()
                    assert self._process.pid is not None
                    self._guard.adopt(self._process.pid)
                undo.pop_all()
        except OSError as error:
            raise WorkerError(f"no worker could be started: {error.strerror}") from error

    def call(self, method: Callable[..., R], *arguments: object, timeout_s: float) -> R:
        result: R
        try:
            result, error = self._ask((method, arguments), timeout_s)
        except (EOFError, OSError):
            reason = self._cause_of_death()
            self.close(grace_s=0)
            raise WorkerError(reason) from None
        except BaseException:
            self.close(grace_s=0)
            raise
        if isinstance(error, WorkerError):
            self.close()
        if error is not None:
            raise error
        return result

    def close(self, grace_s: float = _EXIT_GRACE_S) -> None:
        """Another thread may call it too, to cut a call short."""
        with self._closing:
            try:
                if self._answer is None or self._answer.done():
                    self._connection.close()
                    self._process.join(grace_s)
            finally:
                self._guard.close()
                self._process.kill()
                self._process.join(_EXIT_GRACE_S)

    def _ask(self, request: object, timeout_s: float) -> tuple[Any, Exception | None]:
        # Sending blocks too if the worker has stopped reading, so a thread does the talking.
        answer = self._answer = Future()
        threading.Thread(target=self._exchange, args=(request, answer), daemon=True).start()
        # Counted in ticks, the time that a laptop sleeps or a job is suspended makes no hang.
        for _ in range(math.ceil(timeout_s / _TICK_S)):
            # A child of the worker may keep the pipe open after the worker's death.
            was_alive = self._process.is_alive()
            if wait([answer], _TICK_S).done:
                return answer.result()
            if not was_alive:
                raise EOFError
        reason = f"no answer within {timeout_s:.0f} s, so the worker was ended"
        raise HangError(reason + self._last_words())

    def _exchange(self, request: object, answer: Future[Any]) -> None:
        try:
            self._connection.send(request)
            answer.set_result(self._connection.recv())
        except Exception as error:
            answer.set_exception(error)

    def _cause_of_death(self) -> str:
        self._process.join(_EXIT_GRACE_S)
        code = self._process.exitcode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        if sys.platform != "win32" and code == -signal.SIGKILL:
            how = f"{how}, perhaps for lack of memory"
        return f"the worker died ({how}){self._last_words()}"

    def _last_words(self) -> str:
        """The very last line is often only an assertion, with the cause just above it."""
        with suppress(OSError), (self._guard.folder / _LOG_NAME).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            lines = [line.strip() for line in log.read().decode(errors="replace").splitlines()]
            if last := list(dict.fromkeys(filter(None, lines)))[-_LAST_LINES:]:
                return f": {'; '.join(last)}"
        return ""


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A new process inherits this, or Ctrl-C during its imports would print a traceback."""
    if sys.platform == "win32":
        yield
    else:
        resource_tracker.ensure_running()  # Its start would let the signal through again.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    connection: Connection,
    group: int,
    folder: Path,
    build: Callable[..., Any],
    arguments: tuple[object, ...],
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    join_group(group)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _write_only_into(folder)

    target = None
    while True:
        try:
            method, method_arguments = connection.recv()
        except (EOFError, OSError):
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


def _write_only_into(folder: Path) -> None:
    """Drivers make temporary files, and print from C. What they print explains a crash."""
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder)))
    tempfile.tempdir = None
    try:
        log = os.open(folder / _LOG_NAME, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    except OSError:  # The disk is full, or the guard has cleaned up already.
        log = os.open(os.devnull, os.O_WRONLY)
    os.dup2(log, 1)
    os.dup2(log, 2)


def _exit_with_parent() -> None:
    """For a parent that died before this process joined its guard, or together with the guard."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
