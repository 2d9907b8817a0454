"""Fetch tools into the user's data folder, so that each is there whole or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from filelock import FileLock, Timeout

from bench._backends import c_compiler, fetched
from bench._backends.fetched import Tool
from bench._errors import UsageError
from bench._processes.worker import Worker, WorkerError
from bench._setup import mirrors, needs
from bench._setup.installer import Installer
from bench._units import format_size, listed, plural

_NAMES: dict[Tool, str] = {
    "opencl": "an OpenCL driver for the CPU",
    "c": "a C compiler with OpenMP",
}
_CHOOSING_S, _FETCHING_S = 900.0, 4 * 3600.0
_DISK_BYTES_PER_BYTE = 5

Say = Callable[[str], None]


def set_up(channel: str | None, dry_run: bool, say: Say) -> None:
    """Fetch what is lacking. One tool that cannot be had does not cost the other."""
    lacking, faults = [], []
    with ThreadPoolExecutor(1) as pool:
        of_c = pool.submit(needs.why_not, "c")
        reasons: dict[Tool, str] = {"opencl": needs.why_not("opencl"), "c": of_c.result()}
    for tool, reason in reasons.items():
        lack = f"This machine lacks {_NAMES[tool]}: {reason.rstrip('.')}."
        say(lack if reason else f"Found {_NAMES[tool]}.")
        if reason and (cure := needs.other_cure(tool)):
            faults.append(f"for {_NAMES[tool]}, {cure}")
        elif reason:
            lacking.append(tool)
    if lacking:
        channel = channel or mirrors.configured_channel()
        with _alone():
            faults += _fetch(lacking, channel, dry_run, say)
    if faults:
        raise UsageError(without_credentials("; ".join(faults)))
    if not lacking:
        say("There is nothing to fetch.")


def remove(say: Say) -> None:
    if not fetched.home().exists():
        say("Nothing had been fetched.")
        return
    with _alone():
        for tool in _NAMES:
            _discard(tool)
        shutil.rmtree(fetched.home())
    say(f"Removed {fetched.home()}.")


def without_credentials(text: str) -> str:
    """Take a mirror's password and token out of every address in the text."""
    return re.sub(r"(://)(?:[^/\s]*@)?([^/\s]*)(?:/t/[^/\s]+)?", r"\1\2", text)


@contextmanager
def _alone() -> Iterator[None]:
    home = fetched.home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home.with_suffix(".lock"), timeout=0):
            yield
    except Timeout as error:
        raise UsageError(f"another `setup` is at work in {home}") from error
    except OSError as error:
        raise UsageError(f"cannot change {error.filename or home}: {error.strerror}") from error


def _fetch(tools: Sequence[Tool], channel: str, dry_run: bool, say: Say) -> Iterator[str]:
    """Yield what went wrong. The downloads are kept until nothing has, for the next attempt."""
    home = fetched.home()
    cache, source, failed = home / "downloads", without_credentials(channel), False
    for tool in tools:
        try:
            with closing(Worker(Installer, channel, cache)) as installer:
                download = installer.call(Installer.choose, tool, timeout_s=_CHOOSING_S)
                size, count = sum(download.sizes), len(download.sizes)
                say(
                    f"{'Would fetch' if dry_run else 'Fetching'} {listed(download.packages)} from "
                    f"{source}: {format_size(size)} in {plural(count, 'package')}, "
                    f"and about {format_size(_DISK_BYTES_PER_BYTE * size)} in {home / tool}."
                )
                if dry_run:
                    continue
                _discard(tool)
                installer.call(Installer.install, tool, home / tool, timeout_s=_FETCHING_S)
        except WorkerError as error:
            failed, cause = True, " ".join(str(error).split()).rstrip(".")
            yield f"could not fetch {_NAMES[tool]} from {source} ({cause})"
            continue
        (home / tool / fetched.COMPLETE).touch()
        if reason := needs.why_not(tool):
            failed = True
            _discard(tool)  # Or its cases would fail in every run.
            yield f"what was fetched for {_NAMES[tool]} does not work ({reason}){_hint(tool)}"
        else:
            say(f"Now there is {_NAMES[tool]}.")
    if not (failed or dry_run):
        shutil.rmtree(cache, ignore_errors=True)
        say("`python -m bench setup --remove` undoes this.")


def _discard(tool: Tool) -> None:
    prefix = fetched.home() / tool
    (prefix / fetched.COMPLETE).unlink(missing_ok=True)
    if os.path.lexists(prefix):
        shutil.rmtree(prefix)


def _hint(tool: Tool) -> str:
    if sys.platform == "win32" and tool == "opencl":
        return "; an administrator's terminal loads only the system's drivers, so use another"
    return f"; {c_compiler.APPLE_CURE}" if sys.platform == "darwin" else ""
