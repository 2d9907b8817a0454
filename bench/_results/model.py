"""The content of ``results.json``.

Stored results must open in every later release: give a new field a default, and never change what
an existing one means. docs/results.md describes the file.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

FORMAT = 2

Kind = Literal["cpu", "apu", "gpu"]
Status = Literal["ok", "wrong", "failed", "unsupported", "skipped"]
Positive = Annotated[int, Meta(gt=0)]
Duration = Annotated[float, Meta(ge=0, lt=1e6)]
Seconds = tuple[Duration, ...]
Cache = Literal["cold", "warm"]
Phase = Literal["staging", "upload", "kernel", "download", "host"]

HOST = "host"
"""The hardware of every CPU device."""


@dataclass(frozen=True)
class Machine:
    label: str
    cpu: str
    cores: int
    memory_bytes: int
    system: str


@dataclass(frozen=True)
class DeviceInfo:
    id: str
    kind: Kind
    name: str
    driver: str
    memory_bytes: int
    compute_units: Positive
    """Threads on a CPU, multiprocessors on a GPU."""
    cache_bytes: int
    """0 if unknown."""
    hardware: str
    """Equal for devices that are the same silicon: `HOST`, or the id of a card's first device."""
    peer_of: str = ""
    """For a library or a user's own code: the id of the device whose hardware it runs on."""

    @property
    def backend(self) -> str:
        return re.sub(r"[:@]\d+", "", self.id)


@dataclass(frozen=True)
class Case:
    workload: str
    size_bytes: Positive
    device: str
    """An id. `device_ids` reads those of narrowed devices and of sets."""
    mode: str
    variant: str
    """Empty on the devices that run the reference itself."""
    parameters: str = ""
    """As in ``k=21``, separated by spaces."""

    @classmethod
    def of(cls, task: str, size_bytes: int, device: str, mode: str, variant: str) -> "Case":
        workload, _, parameters = task.partition(" ")
        return cls(workload, size_bytes, device, mode, variant, parameters)

    @property
    def task(self) -> str:
        """The workload with its parameters. Each task has its own verdict."""
        return f"{self.workload} {self.parameters}".strip()


@dataclass(frozen=True)
class Work:
    """The least that a case must do."""

    bytes_read: int
    bytes_written: int
    """With `bytes_read`, by the kernel in one round."""
    operations: Positive
    """In all rounds."""
    precision: str = ""
    """The arithmetic ceiling that bounds the operations, if one does."""
    ceiling_bytes: int = 0
    """The size that its ceilings are probed at; 0 for the case's own."""
    rounds: Positive = 1
    bytes_kept: int = 0
    """Of `bytes_read`, those that may stay on the device from round to round."""

    @property
    def in_memory(self) -> tuple[int, int]:
        """The bytes read and written in all rounds."""
        return self.rounds * self.bytes_read, self.rounds * self.bytes_written

    @property
    def over_link(self) -> tuple[int, int]:
        """The bytes that must go up and come down in all rounds."""
        read, written = self.in_memory
        return read - (self.rounds - 1) * self.bytes_kept, written

    @property
    def per_byte_moved(self) -> float:
        """Operations for each byte that must cross a card's link."""
        return self.operations / max(1, sum(self.over_link))


@dataclass(frozen=True)
class Accuracy:
    """Of the least accurate floating-point output, against a reference in float64."""

    rmse: float
    nrmse: float
    """As a share of the reference's own root mean square."""
    max_error: float
    share_of_tolerance: float
    """The most that any element used up."""


@dataclass(frozen=True)
class Tuning:
    group_size: Positive
    per_item: Positive
    chunk_bytes: int = 0
    """0 leaves the choice to the mode."""
    size_bytes: int = 0
    """The size that it was found at; 0 if that is not known."""


@dataclass(frozen=True)
class Setup:
    open_s: Duration
    compile_s: Duration
    allocate_s: Duration


@dataclass(frozen=True)
class Samples:
    """Every timed run, in order. A phase has its busy time, and is empty if there is none."""

    total: Seconds = ()
    upload: Seconds = ()
    kernel: Seconds = ()
    download: Seconds = ()
    host: Seconds = ()
    staging: Seconds = ()


@dataclass(frozen=True)
class Lane:
    """When one phase was busy on one device, in seconds from the start of a run."""

    member: int
    """The device's place in its set."""
    phase: Phase
    starts: tuple[float, ...]
    ends: tuple[float, ...]


@dataclass(frozen=True)
class Conditions:
    """The machine while a case was timed. None where no sensor says."""

    cpu_mhz: float | None = None
    gpu_mhz: float | None = None
    gpu_memory_mhz: float | None = None
    other_cores: float | None = None
    """Of the cores that the run may use, how many others kept busy on average."""
    other_gpu_programs: int | None = None
    throttling: tuple[str, ...] = ()
    """The causes."""


@dataclass(frozen=True)
class Energy:
    part: str
    """What the counter covers."""
    joules: float
    """For one run."""
    window_s: float


@dataclass(frozen=True)
class Measurement:
    case: Case
    work: Work
    starts_in: str
    status: Status
    reason: str = ""
    cache: str = "warm"
    setup: Setup | None = None
    samples: Samples = Samples()
    clock_fault: str = ""
    """Why the phases are timed by the wall clock, and not by the device's events."""
    timeline: tuple[Lane, ...] = ()
    """Of the sample with the median total."""
    chunk_bytes: int = 0
    """Of input, where it went through the device in chunks."""
    shares: tuple[float, ...] = ()
    """Of the input, for each member of a set."""
    conditions: Conditions | None = None
    energy: tuple[Energy, ...] = ()
    accuracy: Accuracy | None = None
    """None where the outputs are integers, and so must be equal."""
    checked_against: str = ""
    """The library that gave the expected outputs, where the reference would take too long."""
    tunings: tuple[Tuning | None, ...] = ()
    """What `tune` had stored for the device, or for each member of a set."""

    @property
    def ceiling_bytes(self) -> int:
        return self.work.ceiling_bytes or self.case.size_bytes

    @property
    def is_fault(self) -> bool:
        return self.status in ("wrong", "failed")


@dataclass(frozen=True)
class Probe:
    """One attempt at a ceiling. The ceiling itself is the best attempt on the same hardware."""

    ceiling: str
    device: str
    method: str
    size_bytes: int
    """The size of the cases that it bounds; 0 for all of them."""
    amount: int
    """Bytes, operations or launches in each sample."""
    seconds: Seconds
    cache: str = "warm"


@dataclass(frozen=True)
class InputFile:
    name: str
    sha256: str
    """Of the joined sequence or the matrix, whatever its compression and line width."""
    size_bytes: int
    records: int
    """Or the rows of a matrix."""
    read_s: Duration
    sizes_by_task: dict[str, int] | None = None
    """The tasks that read it, and the size at which each takes it whole. Format 1 has none."""

    def size_for(self, task: str) -> int | None:
        return self.size_bytes if self.sizes_by_task is None else self.sizes_by_task.get(task)


@dataclass(frozen=True)
class Selection:
    """What was asked for. An empty list asks for the default."""

    devices: tuple[str, ...] = ()
    workloads: tuple[str, ...] = ()
    modes: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    sizes: tuple[Positive, ...] = ()
    quick: bool = False
    full: bool = False
    settings: tuple[str, ...] = ()
    """As in ``k=21,31``."""
    cache: Cache = "warm"
    """Format 1 knew no other."""


@dataclass(frozen=True)
class Results:
    format: int
    run_id: str
    started: str
    command: tuple[str, ...]
    selection: Selection
    seed: int
    input: InputFile | None
    machine: Machine
    devices: tuple[DeviceInfo, ...]
    """Every device found, measured or not."""
    versions: dict[str, str]
    source_hashes: dict[str, str]
    planned_sizes: tuple[Positive, ...]
    planned_cases: int
    notes: tuple[str, ...] = ()
    ceilings: tuple[Probe, ...] = ()
    measurements: tuple[Measurement, ...] = ()
    plan_sha256: str = ""
    """Of the cases and how each is sampled. Without it, a run cannot be resumed."""
    free_memory_bytes: int = 0
    """When the plan was made, which decided its sizes."""
    like_sizes: tuple[Positive, ...] = ()
    """Those of the run that ``--like`` named."""
    ceilings_pending: bool = False
    """True until the run's very end, since ceilings are still probed after the last case."""

    @property
    def is_finished(self) -> bool:
        return len(self.measurements) >= self.planned_cases
