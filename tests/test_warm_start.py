"""The tests' forked interpreters are used, and behave as those that really start."""

import sys
from contextlib import closing

import pytest

from bench._run.remote_worker import RemoteWorker

import brief
from support import opencl_cpu, script

pytestmark = pytest.mark.skipif(not brief.IS_ON, reason="every interpreter really starts here")

FACTS = """
import os, sys
print(__name__, __file__, sys.argv, sys.path, os.getcwd(), os.getppid(), os.getpgrp())
print(os.environ["PYTHONUTF8"], sorted(os.listdir("/proc/self/fd"))[:3], "é", file=sys.stderr)
sys.exit(7)
"""


def has_pandas(worker):
    return "pandas" in sys.modules


def test_a_drivers_worker_is_forked():
    """A variable that `warm_start` does not know would slow every test, in silence."""
    with closing(RemoteWorker(opencl_cpu(), {})) as worker:
        assert worker.call(has_pandas)


def test_a_forked_script_sees_what_a_started_one_does(tmp_path, request):
    forked = script(FACTS, tmp_path, "word")
    request.getfixturevalue("no_shortcuts")
    started = script(FACTS, tmp_path, "word")
    assert (forked.returncode, forked.stderr) == (7, started.stderr)
    assert forked.stdout == started.stdout
