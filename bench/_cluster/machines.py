"""From a cluster's workers to its machines."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench._cluster.on_worker import code_digest
from bench._version import VERSION


@dataclass(frozen=True)
class Machine:
    name: str
    """The machine's `BENCH_MACHINE` or host name, which is shown but never stored."""
    worker: str
    """The address of the worker that measures the machine."""
    obstacle: str = ""


def machines_of(
    answers: Mapping[str, Mapping[str, str] | str],
) -> tuple[list[Machine], dict[str, str]]:
    """Give the machines in name order, and why a worker is useless if no obstacle says so."""
    useless = {address: answer for address, answer in answers.items() if isinstance(answer, str)}
    groups: dict[str, dict[str, Mapping[str, str]]] = defaultdict(dict)
    for address, answer in answers.items():
        if not isinstance(answer, str):
            groups[answer["boot"] or answer["name"]][address] = answer
    named = [(min(each["name"] for each in group.values()), group) for group in groups.values()]
    bearers = Counter(name for name, _ in named)

    machines, code = {}, code_digest(Path(__file__).parents[1])
    for name, group in named:
        obstacles = {address: _obstacle(answer, code) for address, answer in group.items()}
        worker = min(obstacles, key=obstacles.__getitem__)
        obstacle = obstacles[worker]
        useless |= {address: why for address, why in obstacles.items() if why not in ("", obstacle)}
        if bearers[name] > 1:  # On resuming, one could get the other's cases.
            obstacle = f"{bearers[name]} machines have this name; give each its own BENCH_MACHINE"
        machines[name] = Machine(name, worker, obstacle)
    return [machines[name] for name in sorted(machines)], useless


def _obstacle(answer: Mapping[str, str], code: str) -> str:
    if "fault" in answer:
        return f"it lacks hetero-bench ({answer['fault']}); install version {VERSION} there"
    if answer["version"] != VERSION:
        return f"it has version {answer['version']} of hetero-bench; install {VERSION} there"
    if answer["code"] != code:
        return f"it has other code under the version number {VERSION}; install this copy there"
    return ""
