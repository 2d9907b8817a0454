"""From the arguments of a public call to a request. A wrong one is named, with what to use."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from bench._errors import UsageError
from bench._results.model import Selection
from bench._run.lifecycle import Request
from bench._units import listed, parse_size
from bench._workloads.description import Workload
from bench._workloads.loading import task_for

_LISTS = ("devices", "modes", "variants", "sizes")
_CHOICES = {"effort": ("usual", "quick", "full"), "cache": ("cold", "warm")}
_OPTIONS = (*_LISTS, "parameters", "input", *_CHOICES, "label", "out")
_USE_ASK = "bench.ask(function, args) measures a function on your own arrays"


def request_for(workloads: object, options: Mapping[str, Any]) -> Request:
    for name in (name for name in options if name not in _OPTIONS):
        raise UsageError(f"there is no option {name!r}; choose from {', '.join(_OPTIONS)}")
    effort, cache = (_choice(name, options) for name in _CHOICES)
    devices, modes, variants, sizes = (_words(name, options.get(name, ())) for name in _LISTS)
    file, folder = (_path(name, options.get(name)) for name in ("input", "out"))
    if not isinstance(label := options.get("label"), str | None):
        raise UsageError(f"label must be text, not {_kind(label)}")
    if not isinstance(values := options.get("parameters") or {}, Mapping):
        raise UsageError(f'parameters must be a dict, as in {{"k": [21, 31]}}, not {_kind(values)}')

    chosen = list(workloads) if isinstance(workloads, list | tuple | set) else [workloads]
    names = tuple(name for each in chosen for name in _names_of(each))
    own = tuple(task_for(each) for each in chosen if isinstance(each, Workload))
    if len({task.workload for task in own}) < len(own):
        raise UsageError("two workloads have the same name; rename one")
    selection = Selection(
        devices=devices,
        workloads=names,
        modes=modes,
        variants=variants,
        sizes=tuple(map(parse_size, sizes)),
        quick=effort == "quick",
        full=effort == "full",
        settings=tuple(f"{key}={','.join(_words('parameters', v))}" for key, v in values.items()),
    )
    return Request(selection, cache, file, folder, label, own=own)


def _names_of(workload: object) -> tuple[str, ...]:
    if isinstance(workload, Workload):
        return (workload.name,)
    if isinstance(workload, PathLike):
        return (fspath(workload),)
    if isinstance(workload, str):
        return _words("workloads", workload)
    wanted = "a name, a folder or a bench.Workload"
    raise UsageError(f"a workload must be {wanted}, not {_kind(workload)}; {_USE_ASK}")


def _choice(name: str, options: Mapping[str, Any]) -> Any:
    value = options.get(name, _CHOICES[name][0])
    if not (isinstance(value, str) and value in _CHOICES[name]):
        raise UsageError(f"{name} must be {listed(_CHOICES[name], 'or')}, not {value!r}")
    return value


def _path(name: str, value: object) -> Path | None:
    if not isinstance(value, str | PathLike | None):
        instead = f"; {_USE_ASK}" if name == "input" else ""
        raise UsageError(f"{name} must be a path, not {_kind(value)}{instead}")
    return None if value is None else Path(value)


def _words(name: str, given: object) -> tuple[str, ...]:
    """Take one value, several, or a list as on the command line."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for value in (value for value in values if not isinstance(value, str | Integral)):
        raise UsageError(f"{name} takes words or whole numbers, not {_kind(value)}")
    return tuple(word.strip() for value in values for word in str(value).split(",") if word.strip())


def _kind(value: object) -> str:
    return "None" if value is None else type(value).__name__
