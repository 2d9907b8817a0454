"""The content of ``results.json``.

Stored results must open in every later release: give a new field a default, or a step in
`migration`. docs/reference/results.md describes the file.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

FORMAT = 3

Kind = Literal["cpu", "apu", "gpu"]
Status = Literal["ok", "wrong", "failed", "unsupported", "skipped"]
Positive = Annotated[int, Meta(gt=0)]
Duration = Annotated[float, Meta(ge=0, lt=1e6)]
Seconds = tuple[Duration, ...]
Cache = Literal["cold", "warm"]
Phase = Literal["staging", "upload", "kernel", "download", "host"]
Value = int | str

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
    part_of: str = ""
    """The id of the CPU device that this is some cores of."""
    members: tuple[str, ...] = ()
    """The ids of the devices in a set, which share one input."""

    @property
    def whole(self) -> str:
        return self.part_of or self.id

    @property
    def backend(self) -> str:
        return re.sub(r"[:@]\d+", "", self.id)


@dataclass(frozen=True)
class Case:
    workload: str
    size_bytes: Positive
    device: str
    mode: str
    variant: str
    """The implementation. The reference's name is empty."""
    parameters: dict[str, Value] = field(default_factory=dict, hash=False)

    @property
    def task(self) -> str:
        """The workload with its parameters. Each task has its own verdict."""
        return task_name(self.workload, self.parameters)


def task_name(workload: str, parameters: Mapping[str, Value]) -> str:
    """Name a workload with its parameters, as in ``kmers k=21``."""
    return " ".join([workload, *settings(parameters)])


def settings(parameters: Mapping[str, Value]) -> list[str]:
    return [f"{name}={value}" for name, value in parameters.items()]


@dataclass(frozen=True)
class Work:
    """The least that a case must do."""

    bytes_read: int
    bytes_written: int
    """This and `bytes_read` are the kernel's traffic in one round."""
    operations: Positive
    """The operations of all rounds together."""
    precision: str = ""
    """The arithmetic ceiling that bounds the operations, if one does."""
    ceiling_bytes: int = 0
    """The size that its ceilings are probed at; 0 for the case's own."""
    rounds: Positive = 1
    bytes_kept: int = 0
    """The part of `bytes_read` that may stay on the device from round to round."""
    bytes_resident: int = 0
    """The part of `bytes_read` that is on the device before the clock starts."""
    is_tiled: bool = True
    n: int = 0
    """What the user's `make` was given; 0 where there is none."""

    @property
    def is_counted(self) -> bool:
        """Whether its traffic or its arithmetic is known. A function may make any passes."""
        return self.is_tiled or bool(self.precision)

    @property
    def in_memory(self) -> tuple[int, int]:
        """The bytes read and written in all rounds."""
        return self.rounds * self.bytes_read, self.rounds * self.bytes_written

    @property
    def over_link(self) -> tuple[int, int]:
        """The bytes that must go up and come down in all rounds."""
        read, written = self.in_memory
        return read - (self.rounds - 1) * self.bytes_kept - self.bytes_resident, written

    @property
    def per_byte_moved(self) -> float:
        """Operations for each byte that must cross a card's link."""
        return self.operations / max(1, sum(self.over_link))


@dataclass(frozen=True)
class Accuracy:
    """The errors of the least accurate floating-point output, against a reference in float64."""

    rmse: float
    nrmse: float
    """As a share of the reference's own root mean square."""
    max_error: float
    share_of_tolerance: float
    """The most that any element used up."""
    allowed_error: float = 0.0
    """The error that this element was allowed."""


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
    resident_s: Duration = 0
    """The time to send the arguments that then stay on the device."""


@dataclass(frozen=True)
class Samples:
    """Every timed run, in order. A phase has its busy time, and is empty if there is none."""

    total: Seconds = ()
    upload: Seconds = ()
    kernel: Seconds = ()
    download: Seconds = ()
    host: Seconds = ()
    staging: Seconds = ()
    link: Seconds = ()
    """Bare copies of the same bytes, both ways at once, which took turns with the runs."""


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
    """How many of the run's cores other programs kept busy, on average."""
    other_gpu_programs: int | None = None
    throttling: tuple[str, ...] = ()
    """The causes of any throttling."""


@dataclass(frozen=True)
class Energy:
    part: str
    """What the counter covers."""
    joules: float
    """The energy of one run."""
    window_s: float


@dataclass(frozen=True)
class Measurement:
    case: Case
    work: Work
    starts_in: str
    status: Status
    reason: str = ""
    peer: str = ""
    """Whose code the variant is, such as a library's name; empty for the workload's own."""
    advice: str = ""
    """What the user would write to get the variant, if the suite made it from their function."""
    cache: str = "cold"
    setup: Setup | None = None
    samples: Samples = Samples()
    clock_fault: str = ""
    """Why the phases are timed by the wall clock, and not by the device's events."""
    timeline: tuple[Lane, ...] = ()
    """The phases of the sample with the median total."""
    chunk_bytes: int = 0
    """The bytes of input in one chunk, where it went through the device in chunks."""
    shares: tuple[float, ...] = ()
    """The share of the input that each member of a set took."""
    threads: int = 0
    """The most threads that a kernel in C was given, where that was chosen by trial."""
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
class Heat:
    """One part of a run-off: cases of one size took turns, in random order and in new processes."""

    cases: tuple[Case, ...]
    totals: tuple[Seconds, ...] = ()
    """For each case, its time in each round of turns. It is empty if the heat could not be run."""
    kernels: tuple[Seconds, ...] = ()
    wall_s: Duration = 0
    """How long the heat took, with its set-up and its checks."""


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
    cache: str = "cold"


@dataclass(frozen=True)
class InputFile:
    name: str
    sha256: str
    """It covers the joined sequence or the matrix, whatever its compression and line width."""
    size_bytes: int
    records: int
    """The number of sequences, or of a matrix's rows."""
    read_s: Duration
    sizes_by_task: dict[str, int] = field(default_factory=dict)
    """The tasks that read it, and the size at which each takes it whole."""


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
    cache: Cache = "cold"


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
    """A case is there a second time if it gave a wrong answer in a run-off."""
    derived_devices: tuple[DeviceInfo, ...] = ()
    """The narrowed devices and the sets that the plan has."""
    plan_sha256: str = ""
    """It covers the cases and how each is sampled. Without it, a run cannot be resumed."""
    free_memory_bytes: int = 0
    """The memory that was free when the plan was made, which decided its sizes."""
    like_sizes: tuple[Positive, ...] = ()
    """The sizes of the run that ``--like`` named."""
    ceilings_pending: bool = False
    """True until the run's very end, since probes and run-offs follow the last case."""
    heats: tuple[Heat, ...] = ()
    has_run_offs: bool = False
    """Close contests were to get run-offs. Otherwise the cases' intervals decide them."""

    @property
    def by_case(self) -> dict[Case, Measurement]:
        """Give the last word on each case."""
        return {each.case: each for each in self.measurements}

    @property
    def cases_done(self) -> int:
        return len({measurement.case for measurement in self.measurements})

    @property
    def is_finished(self) -> bool:
        return self.cases_done >= self.planned_cases
