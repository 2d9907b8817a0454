"""Is what a function or a `launch` gave the reference's answer?"""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._errors import WrongOutputError
from bench._measure.comparing import Allowed, compare, in_pieces
from bench._measure.dataset import Dataset
from bench._results.model import Accuracy
from bench._workloads.arguments import Slot, labels_of, rebuild, slots_in
from bench._workloads.problem import Array, Arrays


def compare_answers(
    dataset: Dataset, arrays: Arrays, returned: Sequence[tuple[Slot, Any]], where: str
) -> Accuracy | None:
    """`arrays` are the route's after the call. What was returned may be of any type.

    An array that is returned twice, or changed in place and returned, is judged at each place.
    """
    answers = {array.name: array for array in dataset.problem.answers}
    places: dict[str, list[NDArray[Any]]] = {
        name: [arrays[name]] if array.updated else [] for name, array in answers.items()
    }
    has_same = bool(dataset.task.description.same)
    for slot, value in returned:
        places[slot.name].append(_converted(answers[slot.name], value))
        if dataset.problem.call and slot.shape not in (None, np.shape(value)):
            shapes = f"{np.shape(value)} for {slot.name}, not {slot.shape}"
            raise WrongOutputError(f"it returned the shape {shapes}")
        if slot.labels and not has_same and labels_of(value) not in ("", slot.labels):
            raise WrongOutputError(
                f"{slot.name} has other columns or another index than the reference's, or has them "
                "in another order"
            )
    got = {
        name: found[0] if found else _converted(answers[name], arrays.get(name))
        for name, found in places.items()
    }
    accuracy = judge(dataset, [*answers.values()], got, where)
    for name, found in places.items():
        for other in (other for other in found[1:] if not _is_same_memory(other, found[0])):
            judge(dataset, [*answers.values()], got | {name: other}, f"as returned, {where}")
    return accuracy


def judge(dataset: Dataset, answers: Sequence[Array], got: Arrays, where: str) -> Accuracy | None:
    expected = {array.name: dataset.arrays[array.expected_name] for array in answers}
    judged = _judge_by_same(dataset, expected, got, where)
    found = [
        compare(name, right, actual, where, allowed)
        for a in answers
        if a.name not in judged
        for name, right, actual, allowed in _plain(
            a.name, expected[a.name], got[a.name], dataset.allowed(a)
        )
    ]
    return max(filter(None, found), key=lambda each: each.share_of_tolerance, default=None)


def _is_same_memory(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return (first.ctypes.data, first.strides) == (second.ctypes.data, second.strides)


def require_unchanged(dataset: Dataset, given: Mapping[str, Any]) -> None:
    """A changed input would make each later call do other work."""
    for array in dataset.problem.inputs:
        if array.name in given and not (array.updated or array.scratch):
            before, after = (each[array.name].view(np.uint8) for each in (dataset.arrays, given))
            if not all(in_pieces(np.array_equal, before, after)):
                cure = "; if it may, name it in scratch" if not dataset.task.is_tiled else ""
                raise WrongOutputError(
                    f"it changed {array.name}, which the reference does not{cure}"
                )


def _judge_by_same(dataset: Dataset, expected: Arrays, got: Arrays, where: str) -> set[str]:
    """Give the names that the user's `same` has passed: what is returned, or else what changed."""
    if not (same := dataset.task.description.same):
        return set()
    call = dataset.problem.as_call()
    skeleton = pickle.loads(call.returned)
    slots = slots_in(skeleton)
    if not slots:
        call.with_arrays(lambda slot: slots.append(slot) if slot.name in expected else None)
        skeleton = tuple(slots) if slots[1:] else slots[0]

    def filled(arrays: Arrays) -> Any:
        # `same` may sort in place, and the expected answer serves every case.
        return rebuild(
            skeleton, lambda slot: arrays[slot.name].reshape(slot.shape or ()).copy()[()]
        )

    if not same(filled(expected), filled(got)):
        raise WrongOutputError(f"same(expected, got) is false ({where})")
    return {slot.name for slot in slots}


def _converted(array: Array, value: object) -> NDArray[Any]:
    dtype, is_text = np.dtype(array.dtype), isinstance(value, bytes | bytearray)
    found = np.ravel(np.frombuffer(value, np.uint8) if is_text else np.asarray(value))  # type: ignore[call-overload]
    if found.dtype != dtype and not {found.dtype.kind, dtype.kind} <= {*"biufc"}:
        raise WrongOutputError(f"it returned {type(value).__name__}, not numbers for {array.name}")
    if len(found) != array.length:
        raise WrongOutputError(
            f"it returned {len(found):,} elements for {array.name}, not {array.length:,}"
        )
    if found.dtype == dtype:
        return found
    with np.errstate(all="ignore"):
        converted: NDArray[Any] = (found if dtype.kind == "c" else found.real).astype(dtype)
    may_round = dtype.kind == "c" or (dtype.kind == "f" and found.dtype.kind != "c")
    if not (may_round or np.array_equal(converted, found)):
        raise WrongOutputError(f"it returned values that {array.name}, as {dtype}, cannot hold")
    return converted


def _plain(
    name: str, expected: NDArray[Any], got: NDArray[Any], allowed: Allowed
) -> Iterator[tuple[str, NDArray[Any], NDArray[Any], Allowed]]:
    """Take structs and complex numbers apart. A struct's padding means nothing."""

    def part(take: Callable[[NDArray[Any]], NDArray[Any]]) -> tuple[Any, Any, Allowed]:
        return take(expected), take(got), allowed if isinstance(allowed, tuple) else take(allowed)

    if got.dtype.names:
        for field in got.dtype.names:
            yield from _plain(f"{name}.{field}", *part(partial(_field_of, field)))
    elif got.dtype.kind == "c":
        yield f"{name}.real", *part(np.real)
        yield f"{name}.imag", *part(np.imag)
    elif got.dtype.kind in "bV":
        expected, got = (np.ascontiguousarray(each).view(np.uint8) for each in (expected, got))
        yield name, expected, got, (0.0, 0.0)
    else:
        yield name, expected, got, allowed


def _field_of(field: str, array: NDArray[Any]) -> NDArray[Any]:
    return np.ravel(array[field])
