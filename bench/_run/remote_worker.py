"""One device's worker: started when needed, and replaced after a crash."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bench._backends import opencl_drivers
from bench._backends.device import AnyDevice
from bench._measure.dataset import SharedDataset
from bench._measure.device_worker import DatasetKey, DeviceWorker, Tunings
from bench._processes.worker import FINDINGS, HangError, Worker, WorkerError
from bench._results.model import Measurement
from bench._workloads.task import Task

R = TypeVar("R")

_TIMEOUT_S = 60.0
# The slowest that a healthy device is assumed to get through a job, per byte of input.
_SLOWEST_BYTES_PER_S = 4e6
_FLOPS_PER_BYTE, _CALLS_IN_A_CASE = 20, 16
_MOST_HANGS = 2


def patience_for(task: Task, blank: Measurement) -> int:
    """Give the bytes of plain work that would take as long as a case, for a time limit.

    A function without tiles may be slow on few bytes, and its peers as slow.
    """
    size, work = blank.case.size_bytes, blank.work
    own_s = 0 if task.is_tiled else _CALLS_IN_A_CASE * task.reference_s(size)
    plain = max(size * work.rounds, work.operations // _FLOPS_PER_BYTE)
    return plain + int(own_s * _SLOWEST_BYTES_PER_S)


@dataclass
class RemoteWorker:
    device: AnyDevice
    datasets: Mapping[DatasetKey, SharedDataset]
    tunings: Tunings = field(default_factory=dict)
    narrowed: Sequence[AnyDevice] = ()
    """The parts of the device that have cases too."""
    timeout_s: float = _TIMEOUT_S

    def __post_init__(self) -> None:
        self._worker: Worker[DeviceWorker] | None = None
        self._hangs_in_a_row = 0

    def call(self, job: Callable[..., R], *arguments: object, size: int = 0) -> R:
        if self._hangs_in_a_row >= _MOST_HANGS:
            raise WorkerError(
                "the device was given up, since it hung twice in a row; "
                "update its driver, or leave it out of --devices"
            )
        if self._worker is None:
            environment = opencl_drivers.environment(d.driver.library for d in self.device.members)
            recipe = self.device, self.datasets, self.tunings, self.narrowed
            self._worker = Worker(DeviceWorker, *recipe, environment=environment)
        timeout_s = self.timeout_s + size / _SLOWEST_BYTES_PER_S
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

    def fresh(self) -> "RemoteWorker":
        return replace(self)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
            self._worker = None
