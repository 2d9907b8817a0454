"""``python -m bench new``"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from bench._report import terminal
from bench._text import shell_word
from bench._units import listed
from bench._workloads.registry import WORKLOADS
from bench._workloads.scaffold import write_workload

SUMMARY = "write a small working workload, to edit into your own"
EXAMPLE = "new gc"


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="the folder, which names it too")


def execute(options: Namespace) -> int:
    written, word = write_workload(options.path), str(options.path)
    if word in ("all", *WORKLOADS) or word.startswith("-"):
        word = f"./{word}"
    terminal.say(f"Wrote {listed(path.name for path in written)} in {options.path}. Next:")
    terminal.say(f"  python -m bench check --workloads {shell_word(word)} --sizes 1M")
    terminal.say(f"  python -m bench run --workloads {shell_word(word)} --quick")
    return 0
