"""What all routes share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bench._backends.base import Backend, Kernel, Memory, ordinary
from bench._measure.timeline import Log, Sample
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.reference import Reference


@dataclass(frozen=True)
class Engine:
    """A device with a workload's kernel."""

    backend: Backend
    kernel: Kernel


@dataclass(frozen=True)
class Job:
    problem: Problem
    reference: Reference
    engines: tuple[Engine, ...]
    """One, or the members of a set."""
    chunk_bytes: int | None = None
    """For the routes that work in chunks; by default they choose."""
    peer: Callable[..., object] | None = None
    """Someone else's code for the CPU, which does the whole job."""


class Route(ABC):
    """One problem, set up on one device in one mode."""

    arrays: Arrays
    """The host's side of every array. Look it up afresh after each run."""
    chunk_bytes = 0
    shares: tuple[float, ...] = ()

    def __init__(self, job: Job) -> None:
        self.problem = job.problem
        self._job = job
        self._later_rounds = range(1, job.problem.rounds)
        self._backend, self._kernel = job.engines[0].backend, job.engines[0].kernel
        rest = (array for array in job.problem.arrays if array not in job.problem.kernel_arrays)
        self._on_host_only = {array.name: ordinary(array.nbytes) for array in rest}

    @property
    def outputs(self) -> tuple[Array, ...]:
        """Those that a run writes."""
        return self.problem.outputs

    @abstractmethod
    def _work(self, log: Log) -> None:
        """Everything up to the finishing step. The outputs are the host's when it returns."""

    def _work_again(self, log: Log) -> None:
        """A later round, in which the device may still have the inputs that are kept."""
        self._work(log)

    def run(self, new_log: type[Log] = Log) -> Sample:
        log = new_log()
        self._work(log)
        for _ in self._later_rounds:
            self._work_again(log)
        if self._finish:
            log.on_host("host", self._finish)
        return log.stop()

    def push(self) -> None:  # noqa: B027
        """Give the device what a run does not, so that poison reaches both sides."""

    def pull(self) -> None:  # noqa: B027
        """Fetch what a run leaves on the device."""

    def balance(self, new_log: type[Log]) -> None:  # noqa: B027
        """Adapt to measured rates, once the inputs are loaded."""

    def host_memory(self) -> list[Memory]:
        """The case's data that a CPU's cache could hold."""
        return [array.view("uint8") for array in self.arrays.values()]

    def _adopt(self, for_kernel: Mapping[str, Memory]) -> None:
        memories = {**for_kernel, **self._on_host_only}
        self.arrays = {a.name: a.view(memories[a.name]) for a in self.problem.arrays}
        self._finish = self._job.reference.finish(self.problem, self.arrays)
