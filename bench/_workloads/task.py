"""A task: a workload that is loaded, with values for its parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from bench._results.model import Case, Value, task_name
from bench._user_code.blame import blaming
from bench._workloads import origins
from bench._workloads.description import Kernels, Library, OnDevice, Peer, Workload
from bench._workloads.parameters import parameters_of
from bench._workloads.problem import Arrays, Problem
from bench._workloads.reference import Reference
from bench._workloads.rows import InBlocks
from bench._workloads.sources import LANGUAGES, Sources, source_hashes
from bench._workloads.variants import (
    HostCall,
    LaunchedKernels,
    LibraryCall,
    PyopenclCall,
    TileKernels,
    Variant,
)

SEED = 1
YOUR_CODE = "your own code"
NEW_DATA = "other data"
"""The origin of inputs that the description itself has made from other random numbers."""

Example = tuple[Problem, Arrays]
"""A problem with its inputs."""


@dataclass(frozen=True)
class Files:
    """What was read for a description."""

    origin: origins.Origin
    reference: origins.PythonFile | None
    sources: Sources
    absent: Mapping[str, str]
    """The kernels' files that it names and that do not exist, by language."""
    of_peers: Mapping[str, Sources]
    why_not_compiled: str = ""
    """What stopped Numba, if the reference can only be interpreted."""


class Task(ABC):
    """It crosses to a worker without its functions, which that loads again from their origin."""

    is_tiled: bool

    def __init__(
        self, files: Files, chosen: Mapping[str, Value] | None = None, file: Any = None
    ) -> None:
        self.files, self.file, chosen = files, file, chosen or {}
        self.origin = None if files.origin.is_shipped else files.origin
        """Where a user's code comes from."""
        self.workload = self.description.name
        self.parameters = parameters_of(self.description)
        self.values: dict[str, Any] = {
            name: chosen[name] if name in chosen else parameter.usual[0]
            for name, parameter in self.parameters.items()
            if parameter.usual or name in chosen
        }

    def configured(self, values: Mapping[str, Value], file: Any = None) -> Self:
        return type(self)(self.files, values, file)

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets its inputs from the parent, and needs no file."""
        kept = ("files", "origin", "workload", "parameters", "values")
        return {name: getattr(self, name) for name in kept} | {"file": None}

    @property
    def description(self) -> Workload:
        return origins.description_in(self.files.origin)

    @property
    def name(self) -> str:
        return task_name(self.workload, self.values)

    def case(self, size: int, device: str, mode: str, variant: str) -> Case:
        return Case(self.workload, size, device, mode, variant, self.values)

    @abstractmethod
    def describe(self, size: int) -> Problem:
        """Give the nearest shape that it has. That shape's size, given again, gives the same."""

    def size_near(self, size: int) -> int:
        """Give the nearest size that it can have, between those of its plan."""
        return self.describe(size).size

    @abstractmethod
    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        """Write the inputs."""

    @abstractmethod
    def other_inputs(
        self, problem: Problem, inputs: Arrays, seed: int
    ) -> Iterator[tuple[str, Arrays]]:
        """Yield inputs of the same shapes that differ, each after the words for its origin."""

    @abstractmethod
    def own_sizes(self, named: Sequence[int], usual: Sequence[int], free_memory: int) -> list[int]:
        """Give the sizes to run at, where it cannot take just any."""

    @abstractmethod
    def reference(self, interpreted: bool) -> Reference: ...

    @abstractmethod
    def reference_s(self, size: int) -> float:
        """Estimate how long the reference takes on one core."""

    @abstractmethod
    def _reference_variant(self) -> Variant: ...

    def edges(self, seed: int) -> Iterator[Example]:
        """Yield small and awkward problems for the same kernels, the smallest first."""
        return iter(())

    def error_scales(self, problem: Problem, arrays: Arrays) -> Arrays:
        """Give √terms × the size of the partial sums, for each output that has a bound."""
        return {}

    @property
    def reads(self) -> str:
        """Name what it can take from an input file."""
        return ""

    @property
    def fixed_size(self) -> int | None:
        """Give the size that its parameters decide, if they leave no choice."""
        return None

    @property
    def file_size(self) -> int | None:
        """Give the size at which it takes its whole file, once."""
        return None

    @property
    def tolerance(self) -> tuple[float, float] | None:
        given = self.description.tolerance
        return (float(given[0]), float(given[1])) if given else None

    @property
    def is_swept(self) -> bool:
        """Tell whether it leaves its sizes to the suite."""
        return not (self.has_own_sizes or self.file_size)

    @property
    def has_own_sizes(self) -> bool:
        return bool(self.fixed_size or self.description.n)

    @property
    def in_blocks(self) -> InBlocks | None:
        """Give a function on blocks of rows, if the trial found it such a tiling."""
        return None

    def in_row_tiles(self, problem: Problem) -> Problem:
        raise NotImplementedError

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def kernels(self) -> Mapping[str, TileKernels]:
        """Give its own kernels, by name."""
        return {}

    @cached_property
    def peers(self) -> Mapping[str, Variant]:
        return {name: self._peer(name, peer) for name, peer in self.description.peers.items()}

    @cached_property
    def variants(self) -> Mapping[str, Variant]:
        """Give every implementation by name. The reference's name is empty."""
        return {"": self._reference_variant(), **self.kernels, **self.peers}

    def variants_on(self, backend: str) -> list[str]:
        return [name for name, variant in self.variants.items() if backend in variant.backends]

    def variant_for(self, name: str, backend: str) -> Variant:
        """In a set, a member that has no kernels runs the reference."""
        return self.variants[name if backend in self.variants[name].backends else ""]

    def _peer(self, name: str, peer: Peer) -> Variant:
        if isinstance(peer, Library):
            return HostCall(peer.function, peer=peer.name)
        if isinstance(peer, OnDevice):
            kind = PyopenclCall if peer.library == "pyopencl" else LibraryCall
            return kind(peer.function, peer.library, peer=YOUR_CODE, place=_place_of(peer.function))
        if not isinstance(peer, Kernels):
            return HostCall(peer, peer=YOUR_CODE, place=_place_of(peer))
        assert peer.launch is not None
        sources = self.files.of_peers[name]
        return LaunchedKernels(
            peer.launch,
            sources,
            peer.options,
            peer=YOUR_CODE,
            place=_place_of(peer.launch),
            lacks=missing_kernels(name, sources),
        )

    @property
    def functions(self) -> tuple[Callable[..., object], Callable[..., object] | None]:
        """Give the reference and its finishing step."""
        given = self.description
        if callable(given.reference):
            return given.reference, given.finish
        names = self.names_beside_reference
        return names[given.function or given.name], given.finish or names.get("finish")

    @property
    def names_beside_reference(self) -> Mapping[str, Any]:
        assert self.files.reference is not None
        return origins.names_in(self.files.origin, self.files.reference)

    @contextmanager
    def running(self, *passing: type[Exception]) -> Iterator[None]:
        """Surround calls of its code. A user's finds its modules, and fails with a `CodeError`."""
        if self.origin is None:
            yield
            return
        with origins.with_modules(self.origin), blaming(*passing):
            yield

    def source_hashes(self) -> dict[str, str]:
        modules = origins.module_hashes(self.origin) if self.origin else {}
        hashes = {f"{self.workload}/{name}": sha for name, sha in modules.items()}
        return hashes | source_hashes([self.files.sources, *self.files.of_peers.values()])


def missing_kernels(owner: str, sources: Sources) -> dict[str, str]:
    return {each: f"{owner} has no kernel for {each}" for each in LANGUAGES if each not in sources}


def _place_of(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return f"{Path(code.co_filename).name}:{code.co_firstlineno}" if code else ""
