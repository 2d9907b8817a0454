"""One device's worker: started when needed, and replaced after a crash."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from bench._backends.device import Device
from bench._measure.dataset import SharedDataset
from bench._measure.station import DatasetKey, Station
from bench._processes.worker import FINDINGS, HangError, Worker, WorkerError

R = TypeVar("R")

_TIMEOUT_S = 60.0
# The slowest that a healthy device is assumed to get through a job, per byte of input.
_SLOWEST_BYTES_PER_S = 4e6
_MOST_HANGS = 2


class RemoteStation:
    def __init__(
        self,
        device: Device,
        datasets: Mapping[DatasetKey, SharedDataset],
        timeout_s: float = _TIMEOUT_S,
    ) -> None:
        self.device = device
        self._datasets = datasets
        self._timeout_s = timeout_s
        self._worker: Worker[Station] | None = None
        self._hangs_in_a_row = 0

    def call(self, job: Callable[..., R], *arguments: object, size: int = 0) -> R:
        if self._hangs_in_a_row >= _MOST_HANGS:
            raise WorkerError(
                "the device was given up, since it hung twice in a row; "
                "update its driver, or leave it out of --devices"
            )
        if self._worker is None:
            self._worker = Worker(Station, self.device, self._datasets)
        timeout_s = self._timeout_s + size / _SLOWEST_BYTES_PER_S
        hangs, self._hangs_in_a_row = self._hangs_in_a_row, 0
        try:
            return self._worker.call(job, *arguments, timeout_s=timeout_s)
        except WorkerError as error:
            self._worker = None
            self._hangs_in_a_row = hangs + 1 if isinstance(error, HangError) else 0
            raise
        except FINDINGS:
            raise
        except BaseException:  # An interrupted call ends its worker too.
            self._worker = None
            raise

    def fresh(self) -> "RemoteStation":
        return RemoteStation(self.device, self._datasets, self._timeout_s)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None
