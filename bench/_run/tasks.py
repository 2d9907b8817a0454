"""From the words on a command line to tasks."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from bench._errors import UsageError
from bench._inputs.records import Records
from bench._units import listed
from bench._workloads.parameters import Parameter, Value
from bench._workloads.registry import USUAL, WORKLOADS
from bench._workloads.task import Task


def select_tasks(
    words: Sequence[str], settings: Sequence[str], file: object = None, own: Sequence[Task] = ()
) -> list[Task]:
    """Each selected workload, once for every combination of its parameters' values.

    `file` is the content of an input file. A word may be the name of one of `own`.
    """
    holds = "" if file is None else "sequences" if isinstance(file, Records) else "a matrix"
    usual = [name for name in USUAL if holds in ("", WORKLOADS[name].reads)]
    usual = usual or [name for name, task in WORKLOADS.items() if task.reads == holds]
    workloads = _workloads(words or usual, own)
    if holds and not any(workload.reads == holds for workload in workloads):
        able = listed(name for name, task in WORKLOADS.items() if task.reads == holds)
        raise UsageError(f"--input holds {holds}, which no selected workload reads; {able} can")
    chosen = _chosen_values(settings, workloads)

    def choices(parameter: Parameter) -> list[tuple[str, Value]]:
        values = set(map(parameter.parse, chosen.get(parameter.name, ()))) or parameter.usual
        return [(parameter.name, value) for value in sorted(values)]

    return [
        workload.configured(dict(values), file if workload.reads == holds else None)
        for workload in workloads
        for values in product(*filter(None, map(choices, workload.parameters)))
    ]


def parameter_names(words: Sequence[str]) -> set[str]:
    return {each.name for workload in _workloads(words, ()) for each in workload.parameters}


def _workloads(words: Sequence[str], own: Sequence[Task]) -> list[Task]:
    """Ours in their usual order, then the user's."""
    chosen = {name: task for name, task in WORKLOADS.items() if {name, "all"} & {*words}}
    given = {task.workload: task for task in own}
    for word in dict.fromkeys(word for word in words if word not in ("all", *WORKLOADS)):
        task = given.get(word) or _from_path(word)
        if chosen.setdefault(task.workload, task).source_hashes() != task.source_hashes():
            raise UsageError(f"two workloads are named {task.workload!r}; rename one")
    return list(chosen.values())


def _from_path(word: str) -> Task:
    from bench._workloads.own.loading import load_task  # It imports Numba, which is slow.

    path = Path(word).expanduser()
    if not path.exists():
        raise UsageError(
            f"unknown workload {word!r}; choose from {', '.join(WORKLOADS)}, "
            "or give the path of your own"
        )
    return load_task(path)


def _chosen_values(settings: Sequence[str], workloads: Sequence[Task]) -> dict[str, list[str]]:
    def owners(name: str, among: Sequence[Task]) -> list[str]:
        return [task.workload for task in among if any(p.name == name for p in task.parameters)]

    chosen: dict[str, list[str]] = defaultdict(list)
    for setting in settings:
        name, equals, values = (part.strip() for part in setting.partition("="))
        if not (name and equals):
            raise UsageError(f"--set: {setting!r} is not NAME=LIST, as in k=21,31")
        if not owners(name, workloads):
            others = owners(name, list(WORKLOADS.values()))
            hint = f"; it belongs to {listed(others)}" if others else ""
            raise UsageError(f"--set: no selected workload has the parameter {name!r}{hint}")
        chosen[name] += (value.strip() for value in values.split(","))
    return chosen
