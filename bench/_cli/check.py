"""``python -m bench check``"""

from argparse import ArgumentParser, Namespace
from collections import Counter

from bench import _machine
from bench._cli.options import add_selection, selection_from
from bench._cli.progress import ProgressBar
from bench._cli.status import exit_status
from bench._report import terminal
from bench._report.document import missing_gpu
from bench._report.tables import Table, not_ok_table
from bench._results.model import Measurement
from bench._results.privacy import in_full
from bench._run.discovery import discover
from bench._run.plan import make_plan
from bench._run.recording import load_input
from bench._run.runner import Runner
from bench._run.tasks import select_tasks
from bench._run.tuning_store import with_tunings
from bench._units import format_size

SUMMARY = "check every device against the reference, and time nothing"
EXAMPLE = "check --devices opencl --sizes 1M"


def add_options(parser: ArgumentParser) -> None:
    add_selection(parser)


def execute(options: Namespace) -> int:
    selection = selection_from(options)
    tasks = select_tasks(selection.workloads, selection.settings, load_input(options.input)[0])
    inventory = with_tunings(discover(), tasks)
    plan = make_plan(selection, inventory, tasks, _machine.available_memory(), timed=False)
    infos = [device.info for device in inventory.devices]
    if warning := missing_gpu(infos, [case.device for case in plan.cases], "checked"):
        terminal.say(warning)
    for note in (*map(str, inventory.missing), *plan.notes):
        terminal.warn(note)

    with ProgressBar() as progress:
        findings = Runner(plan, progress).run()
        checked = [finding for finding in findings if isinstance(finding, Measurement)]

    terminal.show_table(_passed_table(checked))
    terminal.show_table(not_ok_table(checked, "Cases that did not pass", in_full))
    counts = Counter(measurement.status for measurement in checked)
    terminal.say(", ".join(f"{count} {status}" for status, count in sorted(counts.items())))
    return exit_status(checked, plan.asked)


def _passed_table(checked: list[Measurement]) -> Table:
    sizes: dict[tuple[str, ...], list[str]] = {}
    for case in (measurement.case for measurement in checked if measurement.status == "ok"):
        key = "ok", case.task, case.device, case.mode, case.variant
        sizes.setdefault(key, []).append(format_size(case.size_bytes))
    rows = tuple((*key, ", ".join(["edges", *found])) for key, found in sizes.items())
    columns = "status", "workload", "device", "mode", "variant", "sizes"
    return Table("Cases that match the reference", columns, rows)
