"""The process that measures one machine: an ordinary run, in a folder that goes with it.

A Dask worker gives it a job on standard input, and reads an update from each line of its output.
"""

import os
import pickle
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import msgspec

from bench._cluster.job import Job, unpack
from bench._cluster.updates import Step, Update, news_in
from bench._errors import UsageError
from bench._processes.guard import Guard
from bench._results import store
from bench._results.model import Results
from bench._results.privacy import in_full
from bench._run.lifecycle import prepare
from bench._units import listed


class _Reporter:
    """A sender of the run's progress and results to the client, as updates."""

    def __init__(self, output: BinaryIO, known: Results | None) -> None:
        self._output, self._known = output, known
        self._added_cost = 0.0

    def expect(self, cost: float) -> None:
        self._added_cost += cost

    def begin(self, step: str, cost: float) -> None:
        self.send(Update(step=Step(step, cost, self._added_cost)))
        self._added_cost = 0.0

    def stored(self, results: Results) -> None:
        news = news_in(results, self._known)
        texts = *news.notes, *(measurement.reason for measurement in news.measurements)
        self.send(Update(news=news, in_full={str(t): in_full(t) for t in texts if t != in_full(t)}))
        self._known = results

    def send(self, update: Update) -> None:
        self._output.write(store.encode(update) + b"\n")
        self._output.flush()


def main() -> None:
    job = msgspec.msgpack.decode(pickle.load(sys.stdin.buffer), type=Job)
    lifeline, output = _take_pipes()
    threading.Thread(target=_exit_with_worker, args=(lifeline,), daemon=True).start()
    reporter = _Reporter(output, job.stored)
    with closing(Guard(Path(tempfile.gettempdir()), "hetero-bench-job-")) as guard:
        try:
            _measure(job, guard.folder, reporter)
        except (UsageError, OSError) as error:
            reason = str(error).replace(f" in {guard.folder / 'run'}:", ":")
            reporter.send(Update(refusal=reason.replace(f"{guard.folder}{os.sep}", "")))


def _measure(job: Job, folder: Path, reporter: _Reporter) -> None:
    prepared = prepare(unpack(job, folder))
    found = prepared.results.source_hashes
    # A kernel that is absent is otherwise no error, only unsupported.
    if lost := [path for path, sha in job.order.source_hashes.items() if found.get(path) != sha]:
        raise UsageError(f"{listed(lost)} did not arrive; keep a workload's files in its folder")
    with prepared.open(reporter.stored) as recorder:
        recorder.measure(reporter)


def _take_pipes() -> tuple[int, BinaryIO]:
    """Take standard input and output away from user code, which may print, and from children."""
    lifeline, output = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return lifeline, output


def _exit_with_worker(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
