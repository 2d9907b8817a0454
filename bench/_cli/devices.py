"""``python -m bench devices``"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from bench._plan.discovery import discover
from bench._report import terminal
from bench._report.tables import devices_table
from bench._results.model import DeviceInfo

SUMMARY = "list the devices, and say why a backend is missing"
EXAMPLE = "devices"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def _fields_of(info: DeviceInfo) -> dict[str, object]:
    own = {key: value for key, value in asdict(info).items() if key not in ("part_of", "members")}
    return own | {"backend": info.backend}


def execute(options: Namespace) -> int:
    inventory = discover()
    infos = [device.info for device in inventory.devices]
    if options.json:
        listing = {
            "devices": [_fields_of(info) for info in infos],
            "missing": [asdict(missing) for missing in inventory.missing],
        }
        terminal.show_json(listing)
        return 0
    if all(info.kind == "cpu" for info in infos):
        terminal.say("No GPU or APU was found.")
    terminal.show_table(devices_table(infos), titled=False)
    for missing in inventory.missing:
        terminal.say(str(missing))
    return 0
