"""`bench.run`. It imports what it needs when it is called, so that ``import bench`` is quick."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bench._errors import UsageError
from bench._units import parse_size
from bench._workloads.own.description import Workload

if TYPE_CHECKING:
    import pandas as pd


def run(
    workloads: Workload | str | PathLike[str] | Sequence[Workload | str | PathLike[str]] = (),
    *,
    devices: str | Sequence[str] = (),
    modes: str | Sequence[str] = (),
    variants: str | Sequence[str] = (),
    sizes: int | str | Sequence[int | str] = (),
    parameters: Mapping[str, int | str | Sequence[int | str]] | None = None,
    input: str | PathLike[str] | None = None,
    effort: Literal["quick", "usual", "full"] = "usual",
    cache: Literal["cold", "warm"] = "cold",
    label: str | None = None,
    out: str | PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Check and measure, as ``python -m bench run`` does with the options of the same names.

    Gives one row for each case, with the columns of ``results.csv``. A case that failed has its
    `status` and `reason`, and no time. ``attrs["verdicts"]`` has the verdicts as text, and
    ``attrs["notes"]`` the run's notes. Only with `out` are the results and a report written.
    A mistake in the arguments or in a workload raises `UsageError`.
    """
    from bench._cli.scripted import measure
    from bench._results.model import Selection
    from bench._run.flow import Request
    from bench._workloads.own.loading import task_for

    if effort not in ("quick", "usual", "full") or cache not in ("cold", "warm"):
        raise UsageError("effort must be quick, usual or full, and cache must be cold or warm")
    chosen = [workloads] if isinstance(workloads, Workload | str | PathLike) else list(workloads)
    own = tuple(task_for(each) for each in chosen if isinstance(each, Workload))
    if len({task.workload for task in own}) < len(own):
        raise UsageError("two workloads have the same name; rename one")
    names = (
        [each.name]
        if isinstance(each, Workload)
        else [fspath(each)]
        if isinstance(each, PathLike)
        else _words(each)
        for each in chosen
    )
    selection = Selection(
        devices=_words(devices),
        workloads=tuple(name for several in names for name in several),
        modes=_words(modes),
        variants=_words(variants),
        sizes=tuple(map(parse_size, _words(sizes))),
        quick=effort == "quick",
        full=effort == "full",
        settings=tuple(f"{name}={','.join(_words(v))}" for name, v in (parameters or {}).items()),
    )
    file, folder = (None if path is None else Path(path) for path in (input, out))
    return measure(Request(selection, cache, file, folder, label, own=own))


def _words(given: object) -> tuple[str, ...]:
    """One value, several, or a list as on the command line."""
    values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(word.strip() for value in values for word in str(value).split(",") if word.strip())
