"""The entry point: choose a command, and turn errors into one line and an exit status."""

import io
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import NoReturn

import bench
from bench._cli import apply, check, compare, devices, report, run
from bench._errors import DeviceError, UsageError
from bench._report.text import plain

_COMMANDS = (devices, check, run, report, compare, apply)
_INTERRUPTED = 130


class _Parser(ArgumentParser):
    def __init__(self, **options: object) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        options.update(allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter)
        super().__init__(**options)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        options = _parser().parse_args(arguments)
        options.arguments = arguments
        status: int = options.execute(options)
        sys.stdout.flush()
    except UsageError as error:
        return _fail(error, 2)
    except DeviceError as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory; choose a smaller input or smaller --sizes", 2)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _parser() -> ArgumentParser:
    summary = (bench.__doc__ or "").partition("\n")[0]
    parser = _Parser(prog="python -m bench", description=summary)
    parser.add_argument("--version", action="version", version=bench.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"example:\n  python -m bench {module.EXAMPLE}",
        )
        module.add_options(command)
        command.set_defaults(execute=module.execute)
    return parser


def _fail(message: object, status: int) -> int:
    print(f"error: {plain(message)}", file=sys.stderr)
    return status
