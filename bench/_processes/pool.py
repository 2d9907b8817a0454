"""One function over many items, on several cores.

`ProcessPoolExecutor` would outlive a killed parent, and leave its named semaphores behind.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from operator import call
from queue import SimpleQueue
from typing import TypeVar

from bench._processes.worker import Worker, WorkerError

T = TypeVar("T")
R = TypeVar("R")

_TIMEOUT_S = 600.0


def map_in_workers(function: Callable[[T], R], items: Sequence[T], count: int) -> list[R]:
    """Map in workers. If one fails, redo the work here, so that an error shows its real cause."""
    idle: SimpleQueue[Worker[Callable[[T], R]]] = SimpleQueue()

    def apply(item: T) -> R:
        worker = idle.get()
        try:
            result: R = worker.call(call, item, timeout_s=_TIMEOUT_S)
            return result
        finally:
            idle.put(worker)

    # After Ctrl-C the workers end first, so that the threads do not wait for them.
    with suppress(WorkerError), ThreadPoolExecutor(count) as threads, ExitStack() as workers:
        for _ in range(count):
            worker: Worker[Callable[[T], R]] = Worker(partial, function)
            workers.callback(worker.close, grace_s=0)
            idle.put(worker)
        return list(threads.map(apply, items))
    return list(map(function, items))
