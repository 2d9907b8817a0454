"""A user's kernels, built as they were written. The driver says what arguments each takes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from bench._backends.base import Buffer, Launch

Shape = tuple[int, ...]
Kind = Literal["array", "number", "local memory", "image"]


class LaunchError(Exception):
    """The user's `launch` asked for something that cannot be done. The message gives the cure."""


@dataclass(frozen=True)
class Parameter:
    """One of a kernel's parameters, as far as its driver tells."""

    declared: str = ""
    kind: Kind | None = None
    dtype: np.dtype[Any] | None = None
    """The type of one element, if that is a number or a vector of them."""
    nbytes: int | None = None
    """The width of the argument itself."""


@dataclass(frozen=True)
class Local:
    """So many bytes of local memory for each work-group."""

    nbytes: int


@dataclass(frozen=True, eq=False)
class Image:
    handle: Any
    refresh: "Launch | None"
    """It copies the array into the image, where the two do not share memory."""


class Program(ABC):
    @abstractmethod
    def parameters(self, name: str) -> Sequence[Parameter] | None:
        """Give None where the driver does not say. A name that is no kernel is an error."""

    @abstractmethod
    def bind(
        self, name: str, arguments: Sequence[Any], grid: Shape, group: Shape | None, shared: int
    ) -> "Launch":
        """Each argument is a buffer, a NumPy scalar, `Local` or `Image`. `grid` counts items."""

    @abstractmethod
    def image(self, buffer: "Buffer", shape: Shape, dtype: np.dtype[Any]) -> Image:
        """Give a read-only image of one channel. The shape is NumPy's, with x last."""

    @abstractmethod
    def constant(self, name: str) -> "tuple[Buffer, int] | None":
        """Give a symbol's memory and size, or None if the language has no such symbols."""

    @property
    def generation(self) -> int:
        """It grows with each new build, after which symbols and launches must be bound again."""
        return 0
