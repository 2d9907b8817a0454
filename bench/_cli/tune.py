"""``python -m bench tune``"""

from argparse import ArgumentParser, Namespace

from bench import _machine
from bench._backends.device import Device
from bench._cli.options import add_selection, positive, selection_from
from bench._cli.status import FINDING
from bench._errors import CannotRunError, DeviceError, UsageError
from bench._plan import tuning_store
from bench._plan.discovery import discover
from bench._plan.selection import select_devices
from bench._plan.sizes import sizes_for
from bench._plan.tasks import select_tasks
from bench._report import terminal
from bench._report.progress import ProgressBar
from bench._results.model import Selection, Tuning
from bench._results.privacy import in_full
from bench._run.recording import load_input
from bench._tune.search import Outcome
from bench._tune.tuning import blank_for, tune
from bench._units import MIB, format_ratio, format_size, plural
from bench._workloads.task import Task

SUMMARY = "find the best launch and chunk sizes for each device, for later runs to use"
EXAMPLE = "tune --workloads revcomp --devices gpu --budget 60"

_USUAL_SIZES = (MIB, 16 * MIB, 256 * MIB)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--budget",
        type=positive,
        default=30.0,
        metavar="SECONDS",
        help="for each workload on each device (default: 30)",
    )
    parser.add_argument(
        "--forget", action="store_true", help="delete stored tunings: all, or those selected"
    )
    add_selection(parser, without=("modes", "variants"))


def execute(options: Namespace) -> int:
    selection = selection_from(options)
    if options.forget:
        return _forget(selection)
    if selection.sizes[1:]:
        raise UsageError("tune takes one size in --sizes")
    tasks = select_tasks(selection.workloads, selection.settings, load_input(options.input)[0])
    devices = select_devices(selection.devices, discover())
    pairs = [(t, device) for t in tasks for device in devices if tuning_store.is_tunable(device, t)]
    if not pairs:
        raise UsageError("there is nothing to tune: no selected device runs a selected kernel")
    for task, device in pairs:
        tuning_store.require_replaceable(task, device)

    status, lines, tuned = 0, [], False
    with ProgressBar() as progress:
        progress.expect(len(pairs) * options.budget)
        for task, device in pairs:
            name = f"{task.name} on {device.info.id}"
            progress.begin(name, options.budget)
            try:
                lines.append(f"{name}{_tune(task, device, selection, options.budget)}")
                tuned = True
            except CannotRunError as error:
                lines.append(f"{name}: {error.status}: {in_full(error.reason)}")
            except DeviceError as error:
                status = FINDING
                lines.append(f"{name}: {error}")
    for line in (*lines, f"Tunings are kept in {tuning_store.folder()}."):
        terminal.say(line)
    if not (tuned or status):
        raise UsageError("nothing could be tuned")
    return status


def _forget(selection: Selection) -> int:
    """Delete the selected tunings. An option left out means all, and not a run's default."""
    is_open = not selection.workloads or "all" in selection.workloads
    tasks = select_tasks(selection.workloads or ["all"], selection.settings)
    named = {setting.partition("=")[0].strip() for setting in selection.settings}
    wanted = [
        (task.workload, {f"{name}={value}" for name, value in task.values.items() if name in named})
        for task in tasks
    ]
    chosen = () if {*selection.devices} <= {"all"} else selection.devices
    devices = [device.info.name for device in select_devices(chosen, discover())] if chosen else []

    def is_chosen(key: tuning_store.Key) -> bool:
        workload, *values = key.task.split(" ")
        is_wanted = any(workload == name and own <= {*values} for name, own in wanted)
        return (is_wanted or (is_open and not named)) and (not chosen or key.device in devices)

    count = tuning_store.forget(is_chosen)
    terminal.say(f"Deleted {plural(count, 'tuning')} from {tuning_store.folder()}.")
    return 0


def _tune(task: Task, device: Device, selection: Selection, budget_s: float) -> str:
    is_card, free = device.info.kind != "cpu", _machine.available_memory()
    size = sizes_for(task, selection.sizes, _USUAL_SIZES, is_card, free)[0][-1]
    if (blank := blank_for(task, device, size)).status != "ok":
        raise CannotRunError(
            "skipped" if blank.status == "skipped" else "unsupported", blank.reason
        )
    tuned = tune(task, device, size, budget_s)
    launch = tuned.kernel.winner
    lines = [_line(f"group size {launch.group_size}, {launch.per_item} per item", tuned.kernel)]
    if chunks := tuned.chunks:
        nbytes = chunks.winner.chunk_bytes
        lines.append(_line(f"chunks of {format_size(nbytes)}" if nbytes else "chunks", chunks))
    return "\n  ".join([f", at {format_size(size)}:", *lines])


def _line(setting: str, outcome: Outcome[Tuning]) -> str:
    result = "as before, since nothing else was faster twice"
    if outcome.speedup:
        result = f"stored, {format_ratio(outcome.speedup.median)} as fast as the default"
    counts = {"tried": outcome.tried, "failed": outcome.refused, "not tried": outcome.untried}
    return f"{setting}: {result} ({', '.join(f'{n} {what}' for what, n in counts.items() if n)})"
