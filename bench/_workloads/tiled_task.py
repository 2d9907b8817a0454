"""A workload that is cut into tiles."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from bench._errors import UsageError
from bench._inputs.records import Records
from bench._results.privacy import reworded
from bench._workloads import description, reference
from bench._workloads.arguments import differ
from bench._workloads.array_lists import ArrayList
from bench._workloads.description import Kernels, Launch, Library, Peer, Tiling
from bench._workloads.launch_config import LaunchConfig, halvings
from bench._workloads.parameters import as_tuple
from bench._workloads.problem import Array, Arrays, Problem
from bench._workloads.sources import Sources
from bench._workloads.task import NEW_DATA, YOUR_CODE, Example, Task, missing_kernels
from bench._workloads.variants import (
    CudaLibrary,
    TileKernels,
    TileKernelsAndC,
    TileReference,
    Variant,
)
from bench._workloads.vetting import mistakes_in_launch, mistakes_in_tiling, refuse

_RESEEDINGS = 3


class TiledTask(Task):
    is_tiled = True

    def describe(self, size: int) -> Problem:
        return self._sized(size)[0]

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        _generate(problem, self._sized(problem.size)[1], arrays, seed)

    def other_inputs(
        self, problem: Problem, inputs: Arrays, seed: int
    ) -> Iterator[tuple[str, Arrays]]:
        """A file's sequence is rotated, so that times are still those of its own content."""
        task, origin = self, NEW_DATA
        if isinstance(self.file, Records):
            row = np.roll(
                self.file.row[: problem.size], len(self.file.row[: problem.size]) // 3 + 1
            )
            task, origin = self.configured(self.values, Records.of(row)), "your file, rotated"
        for attempt in range(_RESEEDINGS):
            same, other = task.example(problem.size, seed + attempt)
            if same.has_shapes_of(problem) and any(differ(a, inputs[n]) for n, a in other.items()):
                yield origin, other

    def edges(self, seed: int) -> Iterator[Example]:
        return (self.example_of(tiling, seed) for tiling in self._edge_tilings())

    def example(self, size: int, seed: int) -> Example:
        return self.example_of(self._sized(size)[1], seed)

    def example_of(self, tiling: Tiling, seed: int) -> Example:
        problem = self._problem(tiling)
        inputs = problem.blank_inputs()
        _generate(problem, tiling, inputs, seed)
        return problem, inputs

    def own_sizes(self, named: Sequence[int], usual: Sequence[int], free_memory: int) -> list[int]:
        return [self.fixed_size] if self.fixed_size else []

    def reference(self, interpreted: bool) -> reference.Reference:
        functions = filter(None, self.functions)
        if interpreted or self.files.why_not_compiled:
            return reference.Reference(*map(reference.interpreted, functions))
        return reference.Reference(*(reference.compiled(f, not self.origin) for f in functions))

    def reference_s(self, size: int) -> float:
        return self.describe(size).operations / self.description.reference_rate

    def error_scales(self, problem: Problem, arrays: Arrays) -> Arrays:
        given = *(arrays[array.name] for array in problem.arrays), *problem.scalars
        listed = self._sized(0)[1].arrays
        return {array.name: array.error_scale(*given) for array in listed if array.error_scale}

    @property
    def reads(self) -> str:
        return self._list.reads if self._list else self.description.reads

    @property
    def fixed_size(self) -> int | None:
        return self._own_size if self.file is None else None

    @property
    def file_size(self) -> int | None:
        return None if self.file is None else self._own_size

    @property
    def notes(self) -> list[str]:
        notes = self._list.notes(self.file) if self._list else []
        if cause := self.files.why_not_compiled:
            stopped = f"Numba cannot compile the reference of {self.workload} ({{}})"
            notes += [reworded(f"{stopped}, so it runs interpreted, on small sizes only.", cause)]
        return notes

    @cached_property
    def kernels(self) -> Mapping[str, TileKernels]:
        given, files = self.description, self.files
        lacks = missing_kernels(self.workload, files.sources)
        lacks |= {language: f"{name} does not exist" for language, name in files.absent.items()}
        shared = self._options(given)
        listed = {"tuned": Kernels(on_gpu=given.on_gpu, on_cpu=given.on_cpu), **given.kernels}
        found = {
            name: replace(self._tile_kernels(kernels, files.sources, shared), lacks=lacks)
            for name, kernels in listed.items()
        }
        return found | {"tuned": TileKernelsAndC(**vars(found["tuned"]))} if given.c else found

    def _reference_variant(self) -> Variant:
        cause = self.files.why_not_compiled
        reason = reworded("Numba cannot compile the reference: {}", cause)
        return TileReference(lacks=dict.fromkeys(("serial", "threads"), reason) if cause else {})

    def _peer(self, name: str, peer: Peer) -> Variant:
        if isinstance(peer, Library) and peer.on == "cuda":
            own = self.kernels["tuned"]
            return CudaLibrary({}, name, own.cpu, own.gpu, call=peer.function, peer=peer.name)
        if isinstance(peer, Kernels) and not peer.launch:
            kernels = self._tile_kernels(peer, self.files.of_peers[name], ())
            return replace(kernels, peer=YOUR_CODE, lacks=missing_kernels(name, kernels.sources))
        return super()._peer(name, peer)

    def _tile_kernels(self, given: Kernels, sources: Sources, shared: Sequence[str]) -> TileKernels:
        flags = (*self._options(given), *shared)
        cpu, gpu = (self._config(self._value(each), flags) for each in (given.on_cpu, given.on_gpu))
        function = given.function or self.description.function or self.workload
        return TileKernels(sources, function, cpu, gpu, tuple(given.textures))

    def _config(self, launch: Launch, flags: tuple[str, ...]) -> LaunchConfig:
        refuse(self.workload, mistakes_in_launch("a launch", launch))
        group, *groups = as_tuple(launch.group_size)
        per_item, *per_items = as_tuple(launch.per_item or self.describe(0).tile_units)
        # Unless it says more, a kernel is only known to be right at the sizes that it lists.
        smaller = halvings(group, launch.least_group) if launch.least_group else groups
        return LaunchConfig(
            *(group, per_item, flags, tuple(groups), tuple(per_items)),
            smaller_groups=tuple(size for size in sorted(smaller, reverse=True) if size < group),
            flushes_subnormals=launch.flush_subnormals,
        )

    def _options(self, owner: Kernels | description.Workload) -> tuple[str, ...]:
        given = self._value(owner.options)
        return tuple(shlex.split(given) if isinstance(given, str) else map(str, given))

    def _value(self, given: Any, *first: int, **keywords: object) -> Any:
        """Call what is a function of the parameters."""
        if not callable(given):
            return given
        with self.running(UsageError):
            return given(*first, *map(self.values.get, self.parameters), **keywords)

    @cached_property
    def _list(self) -> ArrayList | None:
        given = self.description
        if callable(given.arrays):
            return None
        flops = max(0, round(self._value(given.flops)))
        return ArrayList(given.name, given.arrays, given.generate, (*self.values.values(),), flops)

    @property
    def _file(self) -> dict[str, Any]:
        return {} if self.file is None else {"file": self.file}

    @cached_property
    def _own_size(self) -> int | None:
        if self._list:
            return self._list.size_of(self.file) if self.file else None
        size: int | None = self._value(self.description.own_size, **self._file)
        return size

    @cached_property
    def _sized(self) -> Callable[[int], tuple[Problem, Tiling]]:
        def sized(size: int) -> tuple[Problem, Tiling]:
            if self._list:
                tiling = self._list.at(size, self.file)
            else:
                tiling = self._value(self.description.arrays, size, **self._file)
            return self._problem(tiling), tiling

        return cache(sized)

    def _edge_tilings(self) -> Iterator[Tiling]:
        if self.description.edges:
            yield from self._value(self.description.edges)
        elif self._list:
            tuned = self.kernels["tuned"]
            yield from self._list.edges([tuned.cpu.group_units, tuned.gpu.group_units])
        else:
            yield from (self._value(self.description.arrays, size) for size in (1, 1000, 20_001))

    def _problem(self, tiling: Tiling) -> Problem:
        refuse(self.workload, mistakes_in_tiling(tiling))
        arrays = tuple(_sized_array(array, self.tolerance) for array in tiling.arrays)
        inputs = [a for a in arrays if a.role == "input" and (a.is_cut or a.shared)]
        return Problem(
            sum(array.nbytes for array in inputs) if tiling.size is None else tiling.size,
            arrays,
            tile_units=tiling.units_per_tile or inputs[0].per_tile,
            scalars=tuple(tiling.numbers),
            constants=tuple(tiling.constants),
            flops=tiling.flops,
            rounds=tiling.rounds,
            least_chunk_tiles=tiling.least_chunk_tiles,
        )


def _sized_array(array: description.Array, tolerance: tuple[float, float] | None) -> Array:
    is_cut = array.per_tile or len(array.starts)
    return Array(
        *(array.name, array.role, array.dtype, int(array.length), int(array.per_tile)),
        backwards=array.backwards,
        overlap=int(array.overlap),
        starts=tuple(np.asarray(array.starts).tolist()),
        shared=array.role == "input" and not (is_cut or array.for_finish),
        kept=array.kept,
        tolerance=tolerance if array.role == "output" else None,
    )


def _generate(problem: Problem, tiling: Tiling, arrays: Arrays, seed: int) -> None:
    rng = np.random.default_rng([seed, problem.size])
    if tiling.generate(rng, *(arrays[array.name] for array in problem.inputs)) is not None:
        raise TypeError("generate must fill its arrays in place, and return nothing")
