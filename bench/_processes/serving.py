"""The worker's side of `Worker`: it answers requests until it is told to end."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from bench._errors import CannotRunError, CodeError, CompileError, WrongOutputError
from bench._user_code.blame import blame

FINDINGS = (WrongOutputError, CompileError, CannotRunError)
"""The errors that pass from a worker to its caller, and leave the worker running."""

GREETING = b"the worker is listening\n"


class WorkerError(CodeError):
    """The worker raised, died or hung. It has been ended, since its driver may be broken."""


def send(message: object, pipe: BinaryIO) -> None:
    """Send a message pickled twice, so that one which cannot be loaded leaves the pipe in step."""
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def serve() -> None:
    """Answer each request. The first one says how to build the object whose methods are called."""
    incoming, outgoing = _take_pipes()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    outgoing.write(b"\n" + GREETING)
    recipe, target = requests.get(), None
    while True:
        message = requests.get()
        try:
            if (request := pickle.loads(message)) is None:
                break
            target = _call(*pickle.loads(recipe)) if target is None else target
            send((_call(request[0], (target, *request[1])), None), outgoing)
        except FINDINGS as error:
            send((None, error), outgoing)
        except BaseException as error:
            blamed = blame(error)
            send((None, WorkerError(str(blamed), blamed.summary)), outgoing)
    with suppress(Exception):
        getattr(target, "close", lambda: None)()
    os._exit(0)  # Drivers have been known to abort or hang while they clean up.


def _call(function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
    return function(*arguments)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take standard input and output from drivers and user code, whose prints go to the log."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdin = open(os.devnull)  # noqa: PTH123, SIM115
    return pipes


def _listen(incoming: BinaryIO, requests: SimpleQueue[bytes]) -> None:
    """Queue requests, and exit when the pipe ends: the parent has died, perhaps with the guard."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(incoming))
    os._exit(1)
