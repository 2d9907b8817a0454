"""Mistakes in a description, named before anything runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any

from bench._units import listed
from bench._workloads.own.description import Array, Launch, Workload
from bench._workloads.registry import WORKLOADS
from bench._workloads.signatures import accepts

DTYPES = (
    *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")),
    *("float32", "float64"),
)
PARAMETER_VALUES = range(2**63 - 1)
_DEVICE_WORDS = "all apu blas cpu cublas cuda gpu host opencl python serial threads".split()
_LARGEST_GROUP = 1024


def as_tuple(values: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(map(int, values)) if isinstance(values, Sequence) else (int(values),)


def is_taken(name: str) -> bool:
    return name.lower() in ("all", "ceilings", *WORKLOADS)


def mistakes_in(workload: Workload) -> Iterator[str]:
    """Only the first counts, since each check relies on those before it."""
    if not _matches(r"[A-Za-z][\w-]{0,39}", workload.name):
        yield f"name {workload.name!r} must be a letter and up to 39 letters, digits, - or _"
    if is_taken(workload.name):
        yield f"name {workload.name!r} is taken; choose another"
    yield from _in_arrays(workload.arrays)
    for field in ("parameters", "peers"):
        if not isinstance(getattr(workload, field), Mapping):
            yield f"{field} must be a dict, by name"
    for name, values in workload.parameters.items():
        if not (_is_name(name) and _are_whole(values, PARAMETER_VALUES)):
            yield f"parameter {name!r} needs a plain name and whole numbers from 0, not {values!r}"
    for field in ("on_gpu", "on_cpu"):
        yield from _in_launch(field, getattr(workload, field))
    for field in ("cuda", "opencl"):
        if not isinstance(getattr(workload, field), str | PathLike | None):
            yield f"{field} must be a kernel's file or its source"
    if not (callable(workload.flops) or _is_whole(workload.flops, PARAMETER_VALUES)):
        yield "flops must be a whole number, or a function of the parameters"
    yield from _in_callables(workload)


def mistakes_in_reference(
    workload: Workload, kernel: Callable[..., object], finish: Callable[..., object] | None
) -> Iterator[str]:
    finished = [a.name for a in workload.arrays if a.role == "output" and a.length]
    names = [array.name for array in workload.arrays]
    taken = [name for name in names if name not in finished]
    yield from _in_call("the reference", kernel, [*taken, *workload.parameters])
    if finish:
        yield from _in_call("finish", finish, names)
    if finished and not finish:
        yield f"{listed(finished)} has a length, so a function `finish` must write it"
    if finish and not finished:
        yield "finish has nothing to write; give it an output with a length"


def _in_arrays(arrays: Sequence[Array]) -> Iterator[str]:
    if not (isinstance(arrays, Sequence) and all(isinstance(each, Array) for each in arrays)):
        yield "arrays must be a list of bench.Array"
    for array in arrays:
        yield from (f"array {array.name!r}: {mistake}" for mistake in _in_array(array))
    for name, count in Counter(array.name for array in arrays).items():
        if count > 1:
            yield f"two arrays are named {name!r}"
    if not [array.per_tile for array in arrays if array.role == "input"][:1] > [0]:
        yield "the first input must have per_tile"
    if not any(array.per_tile for array in arrays if array.role == "output"):
        yield "an output must have per_tile, for the kernel to write"


def _in_array(array: Array) -> Iterator[str]:
    if not _is_name(array.name):
        yield "its name must be letters, digits and _"
    if array.role not in ("input", "output"):
        yield f"its role must be 'input' or 'output', not {array.role!r}"
    if not (isinstance(array.dtype, str) and array.dtype in DTYPES):
        yield f"its dtype must be one of the strings {', '.join(DTYPES)}, not {array.dtype!r}"
    for field in ("per_tile", "length", "overlap"):
        if not _is_whole(getattr(array, field), range(2**32)):
            yield f"{field} must be a whole number, not {getattr(array, field)!r}"
    if bool(array.per_tile) == bool(array.length):
        yield "give either per_tile or length"
    if array.overlap and not (array.role == "input" and array.per_tile):
        yield "only an input with per_tile can have an overlap"
    if array.terms is not None and not _is_whole(array.terms, range(1, 2**63)):
        yield f"terms must be a whole number from 1, not {array.terms!r}"


def _in_launch(field: str, launch: Launch) -> Iterator[str]:
    if not isinstance(launch, Launch):
        yield f"{field} must be a bench.Launch"
    if not _are_whole(launch.group_size, range(1, _LARGEST_GROUP + 1)):
        yield f"{field}: group_size must be from 1 to {_LARGEST_GROUP}, not {launch.group_size!r}"
    if launch.per_item is not None and not _are_whole(launch.per_item, range(1, 2**31)):
        yield f"{field}: per_item must be a whole number from 1, not {launch.per_item!r}"


def _in_callables(workload: Workload) -> Iterator[str]:
    inputs = [array.name for array in workload.arrays if array.role == "input"]
    outputs = [array for array in workload.arrays if array.role == "output"]
    answers = [array.name for array in [a for a in outputs if a.length] or outputs]
    parameters = list(workload.parameters)
    if workload.generate is not None:
        yield from _in_call("generate", workload.generate, ["rng", *inputs, *parameters])
    if callable(workload.flops):
        yield from _in_call("flops", workload.flops, parameters)
    for name, peer in workload.peers.items():
        if not _matches(r"[a-z][a-z0-9_]{0,23}", name) or name in _DEVICE_WORDS:
            yield f"peer {name!r} needs a short name in lower case that no device has"
        filling = [*inputs, *answers, *parameters]
        if not (callable(peer) and accepts(peer, len(filling))):
            for mistake in _in_call(f"peer {name!r}", peer, [*inputs, *parameters]):
                yield f"{mistake} and return the answer, or ({', '.join(filling)}) and fill it in"


def _in_call(what: str, function: Any, arguments: Sequence[str]) -> Iterator[str]:
    if not (callable(function) and accepts(function, len(arguments))):
        yield f"{what} must be a function that takes ({', '.join(arguments)})"


def _matches(pattern: str, name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(pattern, name, re.ASCII))


def _is_name(name: object) -> bool:
    return _matches(r"[A-Za-z_]\w*", name)


def _is_whole(value: object, allowed: range) -> bool:
    return isinstance(value, Integral) and int(value) in allowed


def _are_whole(values: object, allowed: range) -> bool:
    several = values if isinstance(values, Sequence) else [values]
    return bool(several) and all(_is_whole(value, allowed) for value in several)
