"""How a kernel's work maps to work-items."""

from dataclasses import dataclass, field

from bench._workloads.problem import Problem

Macros = tuple[tuple[str, int | str], ...]


@dataclass(frozen=True)
class Geometry:
    """The kernel sees it as macros."""

    group_size: int
    per_item: int
    """Units of work for each work-item. A sequence's unit is a byte."""
    macros: Macros = ()
    other_group_sizes: tuple[int, ...] = field(default=(), compare=False)
    other_per_items: tuple[int, ...] = field(default=(), compare=False)
    """With `other_group_sizes`, what `tune` may try."""
    flushes_subnormals: bool = False
    """Taking them as zero spares a GPU the scaling around each special function."""

    @property
    def group_units(self) -> int:
        return self.group_size * self.per_item

    def groups(self, problem: Problem, tiles: range) -> int:
        """At least one, since no driver accepts an empty launch."""
        return max(1, -(-len(tiles) * problem.tile_units // self.group_units))

    def options(self) -> list[str]:
        macros = (("GROUP_SIZE", self.group_size), ("PER_ITEM", self.per_item))
        return [f"-D{name}={value}" for name, value in macros + self.macros]


@dataclass(frozen=True)
class Variant:
    """One kernel's geometry on each kind of device. An APU takes the GPU's."""

    cpu: Geometry
    gpu: Geometry
    textures: tuple[str, ...] = ()
    """The arrays that it reads through a texture of 32-bit words, in place of a pointer."""

    def on(self, kind: str) -> Geometry:
        return self.cpu if kind == "cpu" else self.gpu


def tunable(
    group_size: int, per_item: int, groups: tuple[int, ...] = (), per_items: tuple[int, ...] = ()
) -> Geometry:
    return Geometry(group_size, per_item, (), groups, per_items)
