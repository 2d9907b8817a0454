"""An object that lives in a process of its own, since drivers abort and hang.

The process is an ordinary interpreter. One from `multiprocessing` would run the user's script
again, and would not let their code start processes in its usual way.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar, cast

from bench._processes.environment import worker_environment
from bench._processes.guard import Guard
from bench._processes.serving import FINDINGS as FINDINGS
from bench._processes.serving import GREETING, send
from bench._processes.serving import WorkerError as WorkerError

T = TypeVar("T")
R = TypeVar("R")

_EXIT_GRACE_S = 5.0
_TICK_S = 0.5
_LOG_NAME, _LOG_TAIL_BYTES, _LAST_LINES = "output", 4096, 3
# The first folder is there only so that the worker imports this copy of the suite, and no other.
_START = (
    "import sys; sys.path[:], sys.argv[1:] = sys.argv[1:], []; "
    "import bench; del sys.path[0]; from bench._processes.serving import serve; serve()"
)


class HangError(WorkerError):
    """The worker ran out of time."""


class Worker(Generic[T]):
    """Builds ``build(*arguments)`` in a new process, and calls its methods there."""

    def __init__(
        self,
        build: Callable[..., T],
        *arguments: object,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._recipe: object = build, arguments
        self._closing = threading.Lock()
        self._answer: Future[tuple[Any, Exception | None]] | None = None
        try:
            with ExitStack() as undo:
                self._guard = Guard(Path(tempfile.gettempdir()), "hetero-bench-worker-")
                undo.callback(self._guard.close)
                self._process = _start(self._guard, environment or {})
                undo.pop_all()
        except OSError as error:
            raise WorkerError(f"no worker could be started: {error.strerror}") from error
        self._requests = cast(BinaryIO, self._process.stdin)
        self._answers = cast(BinaryIO, self._process.stdout)

    def call(self, method: Callable[..., R], *arguments: object, timeout_s: float) -> R:
        result: R
        try:
            result, error = self._ask((method, arguments), timeout_s)
        except (EOFError, OSError, pickle.UnpicklingError):
            death = self._explain_death()
            self.close(grace_s=0)
            raise death from None
        except BaseException:
            self.close(grace_s=0)
            raise
        if isinstance(error, WorkerError):
            self.close()
        if error is not None:
            raise error
        return result

    def close(self, grace_s: float = _EXIT_GRACE_S) -> None:
        """End the process. Another thread may call this too, to cut a call short."""
        with self._closing:
            try:
                if grace_s and self._answer and self._answer.done():
                    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                        send(None, self._requests)
                        self._process.wait(grace_s)
            finally:
                self._guard.close()
                self._process.kill()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_EXIT_GRACE_S)
                if self._answer is None:
                    self._close_pipes()
                else:  # A pipe cannot be closed while a thread waits on it.
                    self._answer.add_done_callback(self._close_pipes)

    def _close_pipes(self, _: object = None) -> None:
        for pipe in (self._requests, self._answers):
            with suppress(OSError):
                pipe.close()

    def _ask(self, request: object, timeout_s: float) -> tuple[Any, Exception | None]:
        # Sending blocks too if the worker has stopped reading, so a thread does the talking.
        answer = self._answer = Future()
        threading.Thread(target=self._exchange, args=(request, answer), daemon=True).start()
        # Counted in ticks, the time that a laptop sleeps or a job is suspended makes no hang.
        for _ in range(math.ceil(timeout_s / _TICK_S)):
            # A child of the worker may keep the pipe open after the worker's death.
            was_alive = self._process.poll() is None
            if wait([answer], _TICK_S).done:
                return answer.result()
            if not was_alive:
                raise EOFError
        summary = f"no answer within {timeout_s:.0f} s, so the worker was ended"
        raise HangError(summary + self._last_words(), summary)

    def _exchange(self, request: object, answer: Future[Any]) -> None:
        try:
            if self._requests.closed:
                raise EOFError
            if recipe := self._recipe:
                send(recipe, self._requests)
                self._recipe = None
            send(request, self._requests)
            # A site's start-up file may have printed something first.
            while recipe and self._answers.readline() not in (GREETING, b""):
                pass
            answer.set_result(pickle.loads(pickle.load(self._answers)))
        except Exception as error:
            answer.set_exception(error)

    def _explain_death(self) -> WorkerError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_GRACE_S)
        code = self._process.returncode or 0
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        if sys.platform != "win32" and code == -signal.SIGKILL:
            how = f"{how}, perhaps for lack of memory"
        summary = f"the worker died ({how})"
        return WorkerError(summary + self._last_words(), summary)

    def _last_words(self) -> str:
        """Quote the log's last few lines, since the cause often stands above a final assertion."""
        with suppress(OSError), (self._guard.folder / _LOG_NAME).open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            lines = [line.strip() for line in log.read().decode(errors="replace").splitlines()]
            if last := list(dict.fromkeys(filter(None, lines)))[-_LAST_LINES:]:
                return f": {'; '.join(last)}"
        return ""


def _start(guard: Guard, environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Start a worker whose temporary files and printed output go to the guard's folder."""
    with (guard.folder / _LOG_NAME).open("ab") as log:
        return guard.start(
            [sys.executable, "-P", "-c", _START, *map(str, (Path(__file__).parents[2], *sys.path))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**worker_environment(guard.folder), **environment},
        )
