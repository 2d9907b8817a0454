"""A function's arguments and answer, taken apart into arrays and put together again.

A skeleton is a value with a `Slot` in place of each array. It holds no data, so it is cheap to
send to a worker, where any route's memory can fill it.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench._errors import UsageError, WrongOutputError
from bench._workloads.layouts import Steps, steps_of

_NUMBERS = (int, float, complex, np.number, np.bool_)
_HOLD_NO_ARRAY = (*_NUMBERS, np.generic, np.dtype, str, bytes, range, slice, type(None))
_MOST_OVERLAP_WORK: Any = 100_000  # Its type stub allows only the two special values.


@dataclass(frozen=True)
class Slot:
    name: str
    shape: tuple[int, ...] | None
    """It is None for a number."""
    layout: Literal["rows", "own", "view"] = "rows"
    """How the reference's array lies: in C order, in another order, or in an argument."""
    steps: Steps = ()
    """How an argument lies, for the functions on the host."""
    labels: str = ""
    """What stands for the columns and the index of a DataFrame or a Series that is returned."""


@dataclass(frozen=True)
class _Sparse:
    """One of SciPy's matrices, by its attributes."""

    kind: type
    fields: dict[str, Any]


class DeviceMatrix(SimpleNamespace):
    """A sparse matrix on a device: its `shape`, `nnz` and `format`, and its arrays."""


@dataclass(frozen=True)
class Call:
    """The skeletons of one call. They are pickled, so that each user gets objects of its own."""

    arguments: bytes
    returned: bytes

    def with_arrays(
        self, array_for: Callable[[Slot], Any], on_device: bool = False
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        positional, keywords = rebuild(pickle.loads(self.arguments), array_for, on_device)
        return positional, keywords

    @property
    def argument_slots(self) -> list[Slot]:
        return slots_in(pickle.loads(self.arguments))

    @property
    def returned_slots(self) -> list[Slot]:
        return slots_in(pickle.loads(self.returned))


class Flattener:
    """It collects arrays by name. One that is met twice keeps its first name."""

    def __init__(
        self, known: Mapping[str, NDArray[Any]] | None = None, arguments: Sequence[Any] = ()
    ) -> None:
        """The `known` arrays have their names already, and are not collected."""
        self._arguments = arguments
        self.arrays: dict[str, NDArray[Any]] = {}
        self.others: list[str] = []
        """The names of objects that could hold arrays, and were not looked into."""
        self._slots = {id(a): Slot(name, a.shape, "view") for name, a in (known or {}).items()}

    def flatten(self, value: Any, name: str, with_numbers: bool = False) -> Any:
        """Return the skeleton. An answer's numbers are data too, and an argument's are not."""
        if isinstance(value, np.ndarray) and _is_numeric(value):
            if id(value) not in self._slots:
                steps = () if with_numbers else steps_of(value)
                slot = Slot(name, value.shape, "rows" if value.flags.c_contiguous else "own", steps)
                if _lies_in(value, self._arguments):
                    slot = Slot(name, value.shape, "view")
                self._slots[id(value)], self.arrays[name] = slot, value
            return self._slots[id(value)]
        if with_numbers and _is_number_or_list_of_them(value):
            self.arrays[name] = np.asarray(value)
            return Slot(name, (len(value),) if isinstance(value, list) else None)
        if with_numbers and hasattr(value, "to_numpy") and _is_numeric(table := np.asarray(value)):
            return replace(self.flatten(table, name, True), labels=labels_of(value))
        if _is_sparse(value):
            # SciPy would sort an argument's rows in place, as if that were a part of the answer.
            if with_numbers or (hasattr(value, "indptr") and not value.has_canonical_format):
                value = _canonical(type(value), value)
            fields = {key: self.flatten(v, f"{name}.{key}") for key, v in vars(value).items()}
            return _Sparse(type(value), fields)
        if _is_container(value):
            return _mapped(value, lambda v, key: self.flatten(v, f"{name}[{key!r}]", with_numbers))
        is_plain = isinstance(value, _HOLD_NO_ARRAY) or callable(value)
        if value is not None and (with_numbers or not is_plain):
            self.others.append(name)
        return value


def rebuild(skeleton: Any, array_for: Callable[[Slot], Any], on_device: bool = False) -> Any:
    if isinstance(skeleton, Slot):
        return array_for(skeleton)
    if isinstance(skeleton, _Sparse):
        fields = rebuild(skeleton.fields, array_for, on_device)
        if on_device:  # SciPy's own properties would try to read the arrays.
            row, col = fields.get("coords", (None, None))[-2:]
            sizes = {"shape": fields["_shape"], "nnz": fields["data"].size}
            sizes["format"] = getattr(skeleton.kind, "_format", "")
            return DeviceMatrix(**{"row": row, "col": col} | fields | sizes)
        matrix: object = object.__new__(skeleton.kind)
        vars(matrix).update(fields)
        return matrix
    if _is_container(skeleton):
        return _mapped(skeleton, lambda part, _: rebuild(part, array_for, on_device))
    return skeleton


def mapped_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """Change whatever is no tuple, list or dict, wherever it lies in those."""
    if _is_container(value):
        return _mapped(value, lambda part, _: mapped_leaves(part, change))
    return change(value)


def parts_of(value: Any, skeleton: Any) -> Iterator[tuple[Slot, Any]]:
    """Yield what a variant returned in the place of each slot of the reference's answer."""
    if isinstance(skeleton, Slot):
        yield skeleton, value
    elif isinstance(skeleton, _Sparse):
        if _is_sparse(value):
            if value.shape != (shape := skeleton.fields["_shape"]):
                raise WrongOutputError(f"it returned a matrix of shape {value.shape}, not {shape}")
            value = _canonical(skeleton.kind, value)
        for key, part in skeleton.fields.items():
            yield from parts_of(getattr(value, key, None), part)
    elif isinstance(skeleton, dict) and slots_in(skeleton):
        if not (isinstance(value, Mapping) and value.keys() == skeleton.keys()):
            raise WrongOutputError("it must return a dict with the keys of the reference's")
        for key, part in skeleton.items():
            yield from parts_of(value[key], part)
    elif isinstance(skeleton, tuple | list) and slots_in(skeleton):
        if not (isinstance(value, tuple | list) and len(value) == len(skeleton)):
            raise WrongOutputError(f"it must return {len(skeleton)} arrays, as a tuple")
        for found, part in zip(value, skeleton, strict=True):
            yield from parts_of(found, part)


def completer(skeleton: Any, arguments: Sequence[NDArray[Any]]) -> Callable[[Any], Any]:
    """Give a function that makes a returned value as real as the reference's, inside the clock.

    A lazy object has not done its work yet, and neither has a view where the reference copies.
    """
    if isinstance(skeleton, Slot):
        complete_array = partial(_complete, skeleton.layout, arguments)
        if skeleton.labels:  # pandas leaves no work for later, and the check needs the labels.
            return lambda value: value if _is_labelled(value) else complete_array(value)
        return complete_array
    if not (_is_container(skeleton) and slots_in(skeleton)):
        return lambda value: value
    keys = skeleton if isinstance(skeleton, dict) else range(len(skeleton))
    parts = {key: completer(skeleton[key], arguments) for key in keys}

    def complete(value: Any) -> Any:
        if isinstance(value, Mapping) and value.keys() == parts.keys():
            return {key: part(value[key]) for key, part in parts.items()}
        if isinstance(value, tuple | list) and [*range(len(value))] == [*parts]:
            return tuple(part(value[key]) for key, part in parts.items())
        return value  # The check will say what is wrong with it.

    return complete


def _complete(layout: str, arguments: Sequence[NDArray[Any]], value: Any) -> Any:
    if type(value) is list:
        is_plain = not value or isinstance(value[0], _NUMBERS)
        return value if is_plain else [_complete(layout, arguments, part) for part in value]
    if value is None or isinstance(value, (*_NUMBERS, bytes, bytearray)):
        return value
    array = np.asarray(value)
    if layout == "view" or array.dtype.hasobject:
        return value if array.dtype.hasobject else array
    is_laid_out = array.flags.c_contiguous or (layout == "own" and 0 not in array.strides)
    if is_laid_out and (array.base is None or not _lies_in(array, arguments)):
        return array
    return array.copy()


def _lies_in(array: NDArray[Any], arguments: Sequence[NDArray[Any]]) -> bool:
    return any(np.may_share_memory(array, argument) for argument in arguments)


def slots_in(skeleton: Any) -> list[Slot]:
    slots: list[Slot] = []
    rebuild(skeleton, slots.append)
    return slots


def labels_of(value: Any) -> str:
    """Give a hash of a DataFrame's or a Series' columns and index; nothing for any other value."""
    if not _is_labelled(value):
        return ""
    hashes = (sys.modules["pandas"].util.hash_pandas_object(axis) for axis in value.axes)
    return hashlib.sha256(b"".join(each.to_numpy().tobytes() for each in hashes)).hexdigest()


def _is_labelled(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # Slow to import, and loaded if there is a table.
    return bool(pandas and isinstance(value, pandas.DataFrame | pandas.Series))


def _is_numeric(array: NDArray[Any]) -> bool:
    """A masked array or a matrix means more than its elements, so it passes as an object."""
    is_plain = type(array) in (np.ndarray, np.memmap, np.recarray)
    return is_plain and array.dtype.kind in "biufcV" and not array.dtype.hasobject


def _is_number_or_list_of_them(value: Any) -> bool:
    parts = value if type(value) is list else [value]
    return all(isinstance(part, _NUMBERS) for part in parts) and _is_numeric(np.asarray(value))


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # Slow to import, and loaded if there is a matrix.
    return bool(sparse and sparse.issparse(value) and value.format not in ("lil", "dok"))


def _canonical(kind: type, matrix: Any) -> Any:
    """One matrix can be stored in many ways, so answers are compared in sorted order."""
    copy = kind(matrix, copy=True)
    if hasattr(copy, "sum_duplicates"):
        copy.sum_duplicates()
    return copy


def _is_container(value: Any) -> bool:
    return type(value) in (tuple, list, dict) or (
        isinstance(value, tuple) and hasattr(value, "_make")
    )


def _mapped(container: Any, change: Callable[[Any, Any], Any]) -> Any:
    if isinstance(container, dict):
        return {key: change(part, key) for key, part in container.items()}
    parts = (change(part, index) for index, part in enumerate(container))
    return getattr(container, "_make", type(container))(parts)


def refuse_overlaps(arguments: Mapping[str, NDArray[Any]], written: Iterable[str]) -> None:
    """Each argument gets memory of its own, where a write would no longer show in the other."""
    for name, other in product(sorted(written), arguments):
        if name != other and _overlap(arguments[name], arguments[other]):
            raise UsageError(
                f"{name} is changed by a call, and shares memory with {other}; "
                "pass one array, and take the views inside the function"
            )


def _overlap(first: NDArray[Any], second: NDArray[Any]) -> bool:
    try:
        return np.shares_memory(first, second, max_work=_MOST_OVERLAP_WORK)
    except np.exceptions.TooHardError:
        return True


def differ(first: NDArray[Any], second: NDArray[Any]) -> bool:
    """Compare the bytes, since NaN equals nothing."""
    return not np.array_equal(np.ravel(first).view(np.uint8), np.ravel(second).view(np.uint8))
