"""A small process that cleans up after this one, however this one ends.

A killed process cleans up nothing, and a worker that hangs in a driver may hold the interpreter's
lock, so that none of its own threads can end it. This file is also the guard's script, and so
imports nothing of `bench`.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_PATIENCE_S = 10.0
_REMOVAL_ATTEMPTS, _REMOVAL_PAUSE_S = 20, 0.05


class Guard:
    """A process that removes a new folder and ends its ward, at `close` or when we die."""

    def __init__(self, parent: Path, prefix: str) -> None:
        self.folder = parent.absolute() / f"{prefix}{os.urandom(6).hex()}"
        command = [sys.executable, "-P", __file__, str(self.folder)]
        # In a group of its own, it outlives Ctrl-C and a kill of the terminal's whole job.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_in_group(0),
        )
        try:
            self.folder.mkdir(0o700)
        except OSError:
            self.close()
            raise

    def start(self, command: list[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Start the ward. It ends with the guard, and so does all that it starts."""
        ward = subprocess.Popen(command, **options, **_in_group(self._process.pid))
        self._tell(f"{ward.pid}\n")
        return ward

    def close(self) -> None:
        self._tell("\n")  # A forked child would hold the pipe open, so closing it is not enough.
        assert self._process.stdin is not None
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE_S)
        shutil.rmtree(self.folder, ignore_errors=True)  # The guard may have been killed itself.

    def _tell(self, line: str) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(line.encode())


def _in_group(group: int) -> dict[str, Any]:
    """Give `Popen` the options for a process group, or Windows console, that Ctrl-C misses."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {"process_group": group}


def _keep_watch(folder: str) -> None:
    ward = sys.stdin.readline().strip()
    if sys.platform == "win32":  # It has no process groups, and keeps a file that is open.
        import psutil

        with suppress(psutil.Error, ValueError):
            process = psutil.Process(int(ward))  # It knows when the number has been reused.
            sys.stdin.readline()
            for member in [*process.children(recursive=True), process]:
                with suppress(psutil.Error):
                    member.kill()
        _remove(folder)
    else:
        if ward:
            sys.stdin.readline()
        _remove(folder)
        os.killpg(os.getpid(), signal.SIGKILL)


def _remove(folder: str) -> None:
    """Remove the folder, with retries since the ward may still be writing there."""
    for _ in range(_REMOVAL_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        time.sleep(_REMOVAL_PAUSE_S)


if __name__ == "__main__":
    _keep_watch(sys.argv[1])
