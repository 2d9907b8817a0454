"""What the harness knows of an algorithm."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from bench._inputs.records import Records, Row
from bench._workloads.problem import TILE_BYTES, Arrays, Problem


@dataclass(frozen=True)
class Geometry:
    """How a kernel's work maps to work-items. The kernel sees it as macros."""

    group_size: int
    bytes_per_item: int
    macros: tuple[tuple[str, int], ...] = ()

    @property
    def group_bytes(self) -> int:
        return self.group_size * self.bytes_per_item

    def groups(self, tiles: range) -> int:
        """At least one, since no driver accepts an empty launch."""
        return max(1, -(-len(tiles) * TILE_BYTES // self.group_bytes))

    def options(self) -> list[str]:
        macros = (("GROUP_SIZE", self.group_size), ("BYTES_PER_ITEM", self.bytes_per_item))
        return [f"-D{name}={value}" for name, value in macros + self.macros]


@dataclass(frozen=True)
class Variant:
    """One kernel's geometry on each kind of device. An APU takes the GPU's."""

    cpu: Geometry
    gpu: Geometry

    def on(self, kind: str) -> Geometry:
        return self.cpu if kind == "cpu" else self.gpu


@dataclass(frozen=True)
class Workload:
    name: str
    """Also the stem of its three sources, and the name of the reference's main function."""
    summary: str
    variants: Mapping[str, Variant]
    describe: Callable[[int], Problem]
    make_inputs: Callable[[Arrays, Row, int], None]
    """Fill the input arrays from a pattern row and a seed."""
    answer: Callable[[Records, Arrays, Namespace], Iterator[str]]
    """What `apply` prints, from the arrays of a finished run over the joined records."""
    add_options: Callable[[ArgumentParser], None] | None = None
    """The options of `apply` that `answer` reads."""
