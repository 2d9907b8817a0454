"""Results are sent around, so they hold no path that could name a user or a host."""

import re
from collections.abc import Sequence

_FOLDERS = re.compile(r"(?<![\w.)])(?:[A-Za-z]:|~)?[\\/](?:[^\\/:'\"\n]*[^\\/:'\"\s][\\/])+")


def scrub(message: str) -> str:
    """A driver's message, with each absolute path cut down to its file name."""
    return _FOLDERS.sub("", message)


def scrub_command(arguments: Sequence[str], path_options: Sequence[str]) -> tuple[str, ...]:
    """A command line, with the values of those options cut down to their last part."""
    scrubbed = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        option, _, value = argument.partition("=")
        if previous in path_options:
            scrubbed.append(_last_parts(previous, argument))
        elif option in path_options and value:
            scrubbed.append(f"{option}={_last_parts(option, value)}")
        else:
            scrubbed.append(argument)
    return tuple(scrubbed)


def _last_parts(option: str, value: str) -> str:
    return ",".join(map(last_part, value.split(",") if option == "--workloads" else [value]))


def last_part(path: str) -> str:
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]
