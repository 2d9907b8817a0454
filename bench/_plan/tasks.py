"""From the words on a command line to tasks."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path

from bench import _limits
from bench._errors import UsageError
from bench._inputs.records import Records
from bench._results.model import Value
from bench._units import listed
from bench._workloads.loading import load_task, shipped_task
from bench._workloads.parameters import parse_value
from bench._workloads.registry import USUAL, WORKLOADS
from bench._workloads.task import Task


def select_tasks(
    words: Sequence[str], settings: Sequence[str], file: object = None, own: Sequence[Task] = ()
) -> list[Task]:
    """Give each selected workload once for every combination of its parameters' values.

    `file` is the content of an input file. A word may be the name of one of `own`.
    """
    holds = "" if file is None else "sequences" if isinstance(file, Records) else "a matrix"
    able = [name for name, workload in WORKLOADS.items() if holds in ("", workload.reads)]
    workloads = _workloads(words or [name for name in USUAL if name in able] or able, own)
    if holds and not any(workload.reads == holds for workload in workloads):
        unread = f"--input holds {holds}, which no selected workload reads"
        raise UsageError(f"{unread}; {listed(able)} can")
    chosen = _chosen_values(settings, workloads)

    def choices(task: Task) -> Iterator[list[tuple[str, Value]]]:
        for name, parameter in task.parameters.items():
            given = {parse_value(name, parameter, text) for text in chosen.get(name, ())}
            if values := sorted(given or parameter.usual):
                yield [(name, value) for value in values]

    count = sum(prod(map(len, choices(workload))) for workload in workloads)
    _limits.require_at_most(count, _limits.TASKS, "combinations of workloads and parameters")
    return [
        workload.configured(dict(values), file if holds and workload.reads == holds else None)
        for workload in workloads
        for values in product(*choices(workload))
    ]


def parameter_names(words: Sequence[str]) -> set[str]:
    return {name for task in _workloads(words, ()) for name in task.parameters}


def _workloads(words: Sequence[str], own: Sequence[Task]) -> list[Task]:
    """Give ours in their usual order, then the user's."""
    chosen: dict[str, Task] = {n: shipped_task(n) for n in WORKLOADS if {n, "all"} & {*words}}
    given = {task.workload: task for task in own}
    for word in dict.fromkeys(word for word in words if word not in ("all", *WORKLOADS)):
        task = given.get(word) or _from_path(word)
        if chosen.setdefault(task.workload, task).source_hashes() != task.source_hashes():
            raise UsageError(f"two workloads are named {task.workload!r}; rename one")
    return list(chosen.values())


def _from_path(word: str) -> Task:
    path = Path(os.path.expanduser(word))  # noqa: PTH111  Path's raises for an unknown user.
    if not path.exists():
        raise UsageError(
            f"unknown workload {word!r}; choose from {', '.join(WORKLOADS)}, "
            "or give the path of your own"
        )
    return load_task(path)


def _chosen_values(settings: Sequence[str], workloads: Sequence[Task]) -> dict[str, list[str]]:
    chosen: dict[str, list[str]] = defaultdict(list)
    for setting in settings:
        name, equals, values = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise UsageError(f"--set: {setting!r} is not NAME=LIST, as in k=21,31")
        if not any(name in task.parameters for task in workloads):
            others = [each.name for each in WORKLOADS.values() if name in each.parameters]
            hint = f"; it belongs to {listed(others)}" if others else ""
            raise UsageError(f"--set: no selected workload has the parameter {name!r}{hint}")
        chosen[name] += (value.strip() for value in values.split(","))
    return chosen
