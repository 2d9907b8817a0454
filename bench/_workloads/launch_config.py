"""How a kernel's work maps to work-items."""

from dataclasses import dataclass, field

from bench._workloads.problem import Problem


@dataclass(frozen=True)
class LaunchConfig:
    """The kernel sees it as macros."""

    group_size: int
    per_item: int
    """Units of work for each work-item. A sequence's unit is a byte."""
    flags: tuple[str, ...] = ()
    """Further options for the compiler."""
    other_group_sizes: tuple[int, ...] = field(default=(), compare=False)
    other_per_items: tuple[int, ...] = field(default=(), compare=False)
    """This and `other_group_sizes` are what `tune` may try."""
    smaller_groups: tuple[int, ...] = field(default=(), compare=False)
    """The sizes at which it is right too, should its own not fit the device; the largest first."""
    flushes_subnormals: bool = False

    @property
    def group_units(self) -> int:
        return self.group_size * self.per_item

    def groups(self, problem: Problem, tiles: range) -> int:
        """Give at least one, since no driver accepts an empty launch."""
        return max(1, -(-len(tiles) * problem.tile_units // self.group_units))

    def options(self) -> list[str]:
        return [*defines(GROUP_SIZE=self.group_size, PER_ITEM=self.per_item), *self.flags]


def defines(**macros: int | str) -> tuple[str, ...]:
    return tuple(f"-D{name}={value}" for name, value in macros.items())


def halvings(size: int, least: int = 1) -> tuple[int, ...]:
    """Give the powers of two below a size, the largest first."""
    powers = (1 << bits for bits in reversed(range((size - 1).bit_length())))
    return tuple(power for power in powers if power >= least)
