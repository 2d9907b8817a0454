"""``python -m bench check``"""

from argparse import ArgumentParser, Namespace
from collections import Counter

from bench._cli.options import add_selection, selection_from
from bench._cli.status import exit_status
from bench._report import terminal
from bench._report.document import missing_gpu
from bench._report.progress import ProgressBar
from bench._report.tables import Table, not_ok_table
from bench._results.model import Measurement
from bench._results.privacy import in_full
from bench._run.lifecycle import Request, check_only, prepare_check
from bench._units import format_size

SUMMARY = "check every device against the reference, and time nothing"
EXAMPLE = "check --devices opencl --sizes 1M"


def add_options(parser: ArgumentParser) -> None:
    add_selection(parser)


def execute(options: Namespace) -> int:
    plan, inventory = prepare_check(Request(selection_from(options), input=options.input))
    infos = [device.info for device in inventory.devices]
    if warning := missing_gpu(infos, [device.info for device in plan.devices], "checked"):
        terminal.say(warning)
    for note in (*map(str, inventory.missing), *plan.notes):
        terminal.warn(note)

    with ProgressBar() as progress:
        checked = check_only(plan, progress)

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
