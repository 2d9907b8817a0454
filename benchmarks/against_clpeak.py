"""Our ceilings against clpeak's: ``python -m benchmarks.against_clpeak opencl:0``.

Both run on the same driver, in turns, since a machine drifts.
"""

import os
import re
import subprocess
import sys
from statistics import median

from bench._analysis.ceilings import probe_rate
from bench._measure.probes import Target
from bench._measure.sampling import StopRule
from bench._measure.station import Station
from bench._run.applying import find_device
from bench._units import MIB

ROUNDS = 5
SECTIONS = {
    "read": "Global memory bandwidth",
    "fp32": "Single-precision compute",
    "fp64": "Double-precision compute",
}


def clpeak_rates(device):
    """The best over its vector widths, in billions a second."""
    command = ["clpeak", "--global-bandwidth", "--compute-sp", "--compute-dp", "--use-event-timer"]
    command += ["--platform", str(device.index[0]), "--device", str(device.index[1])]
    driver = {"OCL_ICD_VENDORS": device.driver_library} if device.driver_library else {}
    sections = subprocess.check_output(command, env=os.environ | driver, text=True).split("\n\n")
    return {
        ceiling: max(map(float, re.findall(r": ([\d.]+)", section)))
        for ceiling, title in SECTIONS.items()
        for section in sections
        if title in section
    }


def main(word):
    device = find_device(word)
    station, rounds = Station(device, {}), []
    for _ in range(ROUNDS):
        theirs = clpeak_rates(device)
        probes = station.probe([Target(256 * MIB, "cold")], StopRule(0.2), True)
        ours = {c: max(probe_rate(p) for p in probes if p.ceiling == c) / 1e9 for c in theirs}
        rounds.append((ours, theirs))
    for ceiling in theirs:
        pairs = [(ours[ceiling], theirs[ceiling]) for ours, theirs in rounds]
        each = ", ".join(f"{a:.1f} / {b:.1f}" for a, b in pairs)
        print(f"{ceiling}: ours over clpeak's {median(a / b for a, b in pairs):.2f} ({each})")


if __name__ == "__main__":
    main(*sys.argv[1:])
