"""A user's description, as a task like any other."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bench._inputs.numbers import fill_uniform
from bench._inputs.rows import generate_row, repeat_into
from bench._results.privacy import reworded
from bench._user_code.blame import blaming
from bench._workloads.geometry import Geometry, Variant, tunable
from bench._workloads.own import description, origins, references
from bench._workloads.own.vetting import PARAMETER_VALUES, as_tuple
from bench._workloads.parameters import Parameter
from bench._workloads.problem import Array, Arrays, Problem, bytes_of_input
from bench._workloads.reference import Reference
from bench._workloads.row_task import generated, joined_length
from bench._workloads.sources import Sources
from bench._workloads.task import Example, Peer, Task

_MOST_EDGE_OPERATIONS = 150_000
_EDGE_TILES, _EDGE_ELEMENTS = (1, 2, 16), (16, 256, 4096)


@dataclass(frozen=True)
class Files:
    """What was read for a description."""

    origin: origins.Origin
    reference: origins.PythonFile | None
    sources: Sources
    absent: Mapping[str, str]
    """By language, the kernels that it names and that do not exist."""


class OwnTask(Task):
    summary = ""

    def __init__(self, files: Files) -> None:
        self.files, self.origin = files, files.origin
        self.workload = self._given.name
        self.parameters = tuple(
            Parameter(name, "", as_tuple(values), PARAMETER_VALUES)
            for name, values in self._given.parameters.items()
        )
        self.reads = "sequences" if self._lead.dtype == "uint8" else ""
        self._flops: dict[str, int] = {}
        super().__init__()

    @property
    def _given(self) -> description.Workload:
        return origins.description_in(self.files.origin)

    @property
    def _lead(self) -> description.Array:
        return next(array for array in self._given.arrays if array.role == "input")

    @property
    def functions(self) -> tuple[Callable[..., object], Callable[..., object] | None]:
        """The reference and its finishing step."""
        given = self._given
        if callable(given.reference):
            return given.reference, given.finish
        assert self.files.reference is not None
        names = origins.names_in(self.files.origin, self.files.reference)
        return names[self.kernel_name("")], given.finish or names.get("finish")

    @property
    def sources(self) -> Sources:
        return self.files.sources

    @property
    def variants(self) -> Mapping[str, Variant]:
        cpu, gpu = map(self._geometry, (self._given.on_cpu, self._given.on_gpu))
        return {"tuned": Variant(cpu, gpu)}

    def _geometry(self, launch: description.Launch) -> Geometry:
        groups, per_items = (
            as_tuple(launch.group_size),
            as_tuple(launch.per_item or self._lead.per_tile),
        )
        return tunable(groups[0], per_items[0], groups[1:], per_items[1:])

    @property
    def peers(self) -> Mapping[str, Peer]:
        return {name: Peer(code, "your own code") for name, code in self._given.peers.items()}

    @property
    def notes(self) -> list[str]:
        notes: list[str] = []
        if cause := self.why_not_compiled:
            stopped = f"Numba cannot compile the reference of {self.workload} ({{}})"
            notes.append(
                reworded(f"{stopped}, so it runs interpreted, on small sizes only.", cause)
            )
        if self.file and self.file.titles[1:] and self._separator:
            between = f"{len(self._separator):,} N between them"
            notes.append(f"{self.workload} gets the records with {between}, to keep them apart.")
        return notes

    @property
    def file_size(self) -> int | None:
        return self._shaped(joined_length(self.file, self._separator)).size if self.file else None

    @property
    def _separator(self) -> bytes:
        """So many between two records that no window reaches from one into the next."""
        return b"N" * int(self._lead.overlap)

    def kernel_name(self, variant: str) -> str:
        return self._given.function or self.workload

    def why_no_kernel(self, language: str) -> str:
        absent = self.files.absent.get(language)
        return f"{absent} does not exist" if absent else super().why_no_kernel(language)

    def reference(self, interpreted: bool) -> Reference:
        plain = interpreted or self.why_not_compiled
        make = references.interpreted if plain else references.compiled
        return Reference(*map(make, filter(None, self.functions)))

    @contextmanager
    def running(self, *passing: type[Exception]) -> Iterator[None]:
        with origins.with_modules(self.files.origin), blaming(*passing):
            yield

    def source_hashes(self) -> dict[str, str]:
        modules = origins.module_hashes(self.files.origin)
        return {f"{self.workload}/{n}": sha for n, sha in modules.items()} | super().source_hashes()

    def describe(self, size: int) -> Problem:
        counts = range(1, size + 1)
        return self._shaped(max(1, bisect_right(counts, size, key=self._input_bytes)))

    def _input_bytes(self, elements: int) -> int:
        inputs = (array for array in self._given.arrays if array.role == "input")
        return sum(self._length(a, elements) * np.dtype(a.dtype).itemsize for a in inputs)

    def _length(self, array: description.Array, elements: int) -> int:
        return int(array.length) or -(-elements * int(array.per_tile) // int(self._lead.per_tile))

    @property
    def _flops_per_element(self) -> int:
        flops = self._given.flops
        if callable(flops) and self.name not in self._flops:
            with self.running():
                self._flops[self.name] = max(0, round(flops(*self.values.values())))
        return self._flops[self.name] if callable(flops) else flops

    def _shaped(self, elements: int) -> Problem:
        flops = self._flops_per_element

        def sized(array: description.Array) -> Array:
            length = self._length(array, elements)
            behind = self._lead.per_tile // array.per_tile if array.per_tile else elements // length
            return Array(
                *(array.name, array.role, array.dtype, length, int(array.per_tile)),
                overlap=int(array.overlap),
                shared=array.role == "input" and not array.per_tile,
                terms=int(array.terms or max(1, behind) * max(1, flops)),
            )

        arrays = tuple(map(sized, self._given.arrays))
        return Problem(
            bytes_of_input(arrays),
            arrays,
            tile_units=int(self._lead.per_tile),
            scalars=tuple(self.values.values()),
            flops=flops * elements,
        )

    def fill(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        self._generate(problem, arrays, seed)
        if self.file:
            repeat_into(arrays[self._lead.name], self.file.ended_by(self._separator))

    def _generate(self, problem: Problem, arrays: Arrays, seed: int) -> None:
        rng = np.random.default_rng([seed, problem.size])
        inputs = [arrays[array.name] for array in problem.inputs]
        if self._given.generate:
            if self._given.generate(rng, *inputs, *problem.scalars) is not None:
                raise TypeError("generate must fill its arrays in place, and return nothing")
            return
        for array in inputs:
            if array.dtype == np.uint8:
                repeat_into(array, generated(generate_row, seed)[rng.integers(1000) :])
            else:
                fill_uniform(array, rng, 0, 1 if array.dtype.kind == "f" else 100)

    def edges(self, seed: int) -> Iterator[Example]:
        shapes = self.variants["tuned"]
        widths = {shapes.cpu.group_units, shapes.gpu.group_units, *_EDGE_ELEMENTS}
        widths |= {tiles * int(self._lead.per_tile) for tiles in _EDGE_TILES}
        most = max(3, _MOST_EDGE_OPERATIONS // max(1, self._flops_per_element))
        for elements in sorted({1, *(width + step for width in widths for step in (-1, 0, 1))}):
            if 0 < elements <= most:
                problem = self._shaped(elements)
                inputs = problem.blank_inputs()
                self._generate(problem, inputs, seed)
                yield problem, inputs
