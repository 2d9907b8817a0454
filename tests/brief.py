"""What spares the tests' runs time that proves nothing. Every check of an answer stays as it is."""

import hashlib
import os
import pickle
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench._measure import ceilings, device_context, finalist
from bench._plan import discovery, plan
from bench._report import folder
from bench._results.whole_files import write_whole
from bench._units import KIB, MIB

IS_ON = sys.platform == "linux" and not os.environ.get("BENCH_TEST_NO_SHORTCUTS")
SHARE_OF_THE_TIME = 0.02
SIZES = (4 * KIB, 64 * KIB, 5 * MIB) if IS_ON else plan._QUICK.sizes
"""The default sizes of a test's quick command. The last is too large for the interpreter."""
SEEN_BY_DRIVERS = ("OCL", "OPENCL", "POCL", "RUSTICL", "CUDA", "BENCH_CUDA", "LD_", "XDG_", "PATH")


def sample_briefly(assign=setattr):
    """No test judges a time."""
    for name in ("_QUICK", "_USUAL"):
        effort = getattr(plan, name)
        rule = replace(effort.rule, budget_s=SHARE_OF_THE_TIME * effort.rule.budget_s)
        run_off_s = SHARE_OF_THE_TIME * effort.run_off_s
        assign(plan, name, replace(effort, rule=rule, run_off_s=run_off_s))
    for name in ("_SETTLING_S", "_TURN_S"):
        assign(finalist, name, SHARE_OF_THE_TIME * getattr(finalist, name))
    assign(ceilings, "_LONG_ENOUGH_S", SHARE_OF_THE_TIME * ceilings._LONG_ENOUGH_S)
    assign(device_context, "_LEAST_SWEEP", 4 * MIB)


def keep_default_sizes_small():
    for name in ("_QUICK", "_USUAL"):
        setattr(plan, name, replace(getattr(plan, name), sizes=SIZES))


def draw_one_plot(assign=setattr):
    """A report gets its first plot's picture for each of the others too."""
    drawn, render = [], folder.render

    def render_once(plot):
        drawn[:] = drawn or [render(plot)]
        return drawn[0]

    assign(folder, "render", render_once)
    assign(folder, "_MOST_PROCESSES", 1)


def list_each_driver_once(listings, assign=setattr):
    """Ask again only where a test has changed what drivers see."""
    ask, usual = discovery._start_listing, seen_by_drivers()

    def start_listing(pool, workers, backend, library):
        file = Path(listings, hashlib.sha256(f"{backend.name} {library}".encode()).hexdigest())
        if seen_by_drivers() != usual:
            return ask(pool, workers, backend, library)
        if not file.exists():
            write_whole(file, pickle.dumps(ask(pool, workers, backend, library)()))
        return partial(pickle.loads, file.read_bytes())

    assign(discovery, "_start_listing", start_listing)


def seen_by_drivers():
    return {name: text for name, text in os.environ.items() if name.startswith(SEEN_BY_DRIVERS)}
