"""The entry point: choose a command, and turn errors into one line and an exit status."""

import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from bench._cli.status import BAD_CALL, FINDING, INTERRUPTED
from bench._cli.streams import forgiving_streams, why_output_is_lost
from bench._errors import DeviceError, UsageError
from bench._report.terminal import warn
from bench._user_code.exits import no_silent_exit
from bench._version import VERSION

_COMMANDS = "setup devices check run ask report compare new tune apply".split()
_SUMMARY = "Does a GPU pay for this work, on this machine, from what size, and by which route?"
_LONG_WORD = re.compile(r"(\S{300})\S{700,}")


class _Parser(ArgumentParser):
    def __init__(self, **options: object) -> None:
        # An abbreviation that works today would break when a later release adds a flag.
        options.update(allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter)
        super().__init__(**options)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str]) -> int:
    with forgiving_streams():
        status = _execute(arguments)
        if cause := why_output_is_lost():
            return _fail(f"cannot write the output: {cause}", status or BAD_CALL)
        return status


def _execute(arguments: Sequence[str]) -> int:
    try:
        options = _parser(arguments).parse_args(arguments)
        with no_silent_exit(BAD_CALL):
            status: int = options.execute(options)
    except UsageError as error:
        return _fail(error, BAD_CALL)
    except DeviceError as error:
        return _fail(error, FINDING)
    except MemoryError:
        return _fail("out of memory; choose a smaller input or smaller --sizes", BAD_CALL)
    except OSError as error:
        if error.errno is None:
            raise
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror}", BAD_CALL)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    return status


def _parser(arguments: Sequence[str]) -> ArgumentParser:
    """Import only the command that is named, since all together take a good part of a second."""
    parser = _Parser(prog="python -m bench", description=_SUMMARY)
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [name for name in arguments[:1] if name in _COMMANDS] or _COMMANDS:
        module = import_module(f"bench._cli.{name}")
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.SUMMARY,
            epilog=f"example:\n  python -m bench {module.EXAMPLE}",
        )
        module.add_options(command)
        command.set_defaults(execute=module.execute)
    return parser


def _fail(message: object, status: int) -> int:
    warn(_LONG_WORD.sub(r"\1...", f"error: {message}"))
    return status
