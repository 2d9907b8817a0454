"""What the harness knows of an algorithm."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from bench._errors import UsageError
from bench._inputs.records import Records, Row
from bench._inputs.rows import generate_row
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
class Parameter:
    """The reference gets it as an argument, and the kernels as a macro in capitals."""

    name: str
    summary: str
    default: int
    allowed: range

    def parse(self, text: str) -> int:
        if text.isascii() and text.isdecimal() and len(text) < 20 and int(text) in self.allowed:
            return int(text)
        first, last = self.allowed[0], self.allowed[-1]
        raise UsageError(f"{self.name} must be a whole number from {first} to {last}, not {text!r}")


@dataclass(frozen=True)
class Workload:
    name: str
    """Also the stem of its three sources, and the name of the reference's main function."""
    summary: str
    variants: Mapping[str, Variant]
    describe: Callable[..., Problem]
    """From a size and, until it is `configured`, the parameters by name."""
    make_inputs: Callable[[Arrays, Row, int], None]
    """Fill the input arrays from a pattern row and a seed."""
    answer: Callable[[Records, Arrays, Namespace], Iterator[str]]
    """What `apply` prints, from the arrays of a finished run over the joined records."""
    add_options: Callable[[ArgumentParser], None] | None = None
    """The options of `apply` that `answer` reads."""
    parameters: tuple[Parameter, ...] = ()
    generate: Callable[[int], Row] = generate_row
    """The pattern row for a seed, where there is no input file."""
    separator: bytes = b""
    """Ends each record of an input file in the pattern row."""
    edge_letters: bytes = b""
    """Where arbitrary bytes would leave it nothing to compute, edge rows are mostly these."""

    def configured(self, chosen: Mapping[str, int]) -> "Workload":
        values = {each.name: chosen.get(each.name, each.default) for each in self.parameters}
        macros = tuple((name.upper(), value) for name, value in values.items())
        variants = {
            name: Variant(*(replace(g, macros=g.macros + macros) for g in (each.cpu, each.gpu)))
            for name, each in self.variants.items()
        }
        return replace(self, describe=partial(self.describe, **values), variants=variants)
