"""``python -m bench setup``"""

from argparse import ArgumentParser, Namespace

from bench._report import terminal
from bench._setup import fetching

SUMMARY = "fetch an OpenCL CPU driver and a C compiler, if this machine lacks them"
EXAMPLE = "setup --dry-run"


def add_options(parser: ArgumentParser) -> None:
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--dry-run", action="store_true", help="only say what would be fetched")
    instead.add_argument("--remove", action="store_true", help="delete all that was fetched")
    parser.add_argument(
        "--channel",
        metavar="URL",
        help="a mirror of conda-forge, or a folder (default: the one in conda's settings)",
    )


def execute(options: Namespace) -> int:
    if options.remove:
        fetching.remove(terminal.say)
    else:
        fetching.set_up(options.channel, options.dry_run, terminal.say)
    return 0
