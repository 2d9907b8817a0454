"""The client's use of Dask."""

import asyncio
import hashlib
import inspect
import logging
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from bench._cluster import on_worker
from bench._errors import UsageError

_DASK: Any = distributed  # Few of its functions have types.
_CONNECT_S = 5
_SURVEY_S = 30
_TICK_S = 0.2
_ROLL_CALL_S = 2.0
# A pickled function would need `bench` on the scheduler, or this very Python on the worker.
_CALL = "exec(source, names := {}) or names[function](*arguments)"


class LostError(Exception):
    """A worker's task will never end well."""


class Connection:
    """A Dask client that ties each task to one worker, so that none is moved or retried."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._source = inspect.getsource(on_worker)
        self._workers: list[str] = sorted(client.nthreads())
        self._counted = time.monotonic()
        self._locks: dict[str, Any] = {}
        self._tasks: dict[str, tuple[str, Any]] = {}
        self._events: SimpleQueue[tuple[float, dict[str, Any]]] = SimpleQueue()
        client.subscribe_topic(on_worker.TOPIC, self._events.put)

    def survey(self) -> dict[str, dict[str, str] | str]:
        """Give each worker's answer to the survey, or why there is none, by its address."""
        keys = {address: self._submit(address, "survey") for address in self._workers}
        deadline = time.monotonic() + _SURVEY_S
        while time.monotonic() < deadline and not all(map(self.has_ended, keys.values())):
            time.sleep(_TICK_S)
        answers: dict[str, dict[str, str] | str] = {}
        for address, key in keys.items():
            silence = f"it is busy or hangs, and gave no answer in {_SURVEY_S} s"
            try:
                answers[address] = self.result(key) if self.has_ended(key) else silence
            except LostError as error:
                answers[address] = str(error)
            self._tasks.pop(key, None)  # Dask drops a task that nobody holds.
        return answers

    def reserve(self, machine: str) -> bool:
        """Lock a machine for this run, or give False while another run has it."""
        if machine not in self._locks:
            name = f"{on_worker.TOPIC}-{hashlib.sha256(ascii(machine).encode()).hexdigest()}"
            with self._losing():
                lock = _DASK.Lock(
                    name, scheduler_rpc=self._client.scheduler, loop=self._client.loop
                )
                if lock.acquire(timeout=0.01):
                    self._locks[machine] = lock
        return machine in self._locks

    def release(self, machine: str) -> None:
        if lock := self._locks.pop(machine, None):
            with suppress(LostError), self._losing():
                lock.release()

    def start(self, address: str, job: bytes) -> str:
        """Start a job and give its key. It goes as the worker's data, so no new one repeats it."""
        with self._losing():
            sent = self._client.scatter(job, workers=[address], hash=False, direct=False)
            return self._submit(address, "relay", sent)

    def updates(self) -> Iterator[tuple[str, bytes]]:
        """Yield the updates so far with their tasks' keys, after a short wait for the first."""
        with suppress(Empty):
            _, event = self._events.get(timeout=_TICK_S)
            while True:
                if event["task"] in self._tasks:  # Other runs share the topic.
                    yield event["task"], event["update"]
                _, event = self._events.get_nowait()

    def has_ended(self, key: str) -> bool:
        """Tell whether a task has ended, in which case all of its updates have come."""
        if time.monotonic() > self._counted + _ROLL_CALL_S:
            with suppress(LostError), self._losing():
                self._workers = list(self._client.nthreads())
            self._counted = time.monotonic()
        address, future = self._tasks[key]
        # A task whose worker has left would wait for its return for ever.
        return bool(future.done()) or address not in self._workers

    def result(self, key: str) -> Any:
        """Give the result of a task that has ended, or raise `LostError`."""
        _, future = self._tasks.pop(key)
        with self._losing():
            if future.status in ("finished", "error"):
                return future.result(timeout=_CONNECT_S)
        raise LostError("its worker died or left the cluster")

    def close(self) -> None:
        """Release the machines and disconnect, at which the scheduler cancels our tasks."""
        for machine in list(self._locks):
            self.release(machine)
        with suppress(Exception):
            self._client.close(timeout=_CONNECT_S)

    def _submit(self, address: str, function: str, *arguments: object) -> str:
        key = f"{on_worker.TOPIC}-{function}-{uuid.uuid4().hex}"
        names = {"source": self._source, "function": function, "arguments": list(arguments)}
        future = self._client.submit(
            eval, _CALL, names, key=key, workers=[address], allow_other_workers=False, retries=0
        )
        self._tasks[key] = address, future
        return key

    @contextmanager
    def _losing(self) -> Iterator[None]:
        """Turn any error into a `LostError`, since Dask has no one class for its failures."""
        try:
            if self._client.status != "running":
                raise ConnectionError
            yield
        except Exception as error:
            if self._client.status != "running":
                raise LostError("the connection to the scheduler was lost") from error
            raise LostError(f"its worker failed ({type(error).__name__}: {error})") from error


@contextmanager
def connect(address: str) -> Iterator[Connection]:
    with _quiet():
        try:
            asyncio.run(asyncio.wait_for(_greet(address), _CONNECT_S))
            client = _DASK.Client(address, timeout=_CONNECT_S, set_as_default=False)
            connection = Connection(client)
        except OSError as error:
            raise UsageError(
                f"no Dask scheduler answers at {address}; check the address, and that "
                "`dask scheduler` runs there"
            ) from error
        except Exception as error:
            cause = " ".join(str(error).split()) or type(error).__name__
            raise UsageError(
                f"cannot use {address!r} as a scheduler's address, like tcp://HOST:8786 ({cause})"
            ) from error
        try:
            yield connection
        finally:
            connection.close()


async def _greet(address: str) -> None:
    """Check that the port answers, since a client would wait for ever on a silent one."""
    credentials = _DASK.Security().get_connection_args("client")
    (await _DASK.comm.connect(address, _CONNECT_S, **credentials)).abort()


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Dask, which logs a traceback for each fault that is reported here in a line."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logging.disable(before)
