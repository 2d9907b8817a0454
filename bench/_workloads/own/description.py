"""What a user writes. These classes are public, as `bench.Array` and so on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Literal


@dataclass(frozen=True)
class Array:
    """One argument of the reference and the kernels. Give either `per_tile` or `length`."""

    name: str
    role: Literal["input", "output"]
    dtype: str
    _: KW_ONLY
    per_tile: int = 0
    """Its elements in each tile. A tile of the outputs depends only on that tile of the inputs."""
    length: int = 0
    """Its elements at any size. Every tile reads such an input; `finish` writes such an output."""
    overlap: int = 0
    """Further elements of an input that a tile reads, past its own."""
    terms: int | None = None
    """Of the sum behind a floating-point output, which sets its tolerance. By default, the
    operations for each of its elements."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How a kernel is launched. Of several values, `run` takes the first and `tune` tries all."""

    group_size: int | Sequence[int] = (128, 32, 64, 256, 512)
    per_item: int | Sequence[int] | None = None
    """Elements of the first input for each work-item; by default, a tile."""


@dataclass(frozen=True, kw_only=True)
class Workload:
    """An algorithm to check and time. Paths start from the description's folder, if it has one."""

    name: str
    arrays: Sequence[Array]
    """In the order of the arguments. The first input is cut into tiles."""
    reference: Callable[..., object] | str | PathLike[str]
    """Plain Python that takes the arrays and then the parameters, or the file that holds it."""
    finish: Callable[..., object] | None = None
    """Takes all arrays once the tiles are done. A reference's file may hold it under this name."""
    function: str | None = None
    """The name of the kernels, and of the reference in its file; by default, `name`."""
    cuda: str | PathLike[str] | None = None
    opencl: str | PathLike[str] | None = None
    """With `cuda`, a kernel's file or its source."""
    peers: Mapping[str, Callable[..., object]] = field(default_factory=dict)
    """The CPU code that you run today, by name. It takes the inputs and returns the answer."""
    generate: Callable[..., object] | None = None
    """Takes a `numpy.random.Generator`, the inputs to fill, and the parameters."""
    parameters: Mapping[str, int | Sequence[int]] = field(default_factory=dict)
    """Whole numbers, each with the values that a run takes unless it is told otherwise."""
    flops: int | Callable[..., int] = 0
    """Arithmetic for each element of the first input, or a function of the parameters."""
    on_gpu: Launch = field(default_factory=Launch)
    on_cpu: Launch = field(default_factory=Launch)
