"""Reading what `python -m bench check` printed."""

import re

WORKLOADS = {"gapmap", "revcomp", "kmers", "chisq", "neuron", "spmv", "matmul"}


def passed_on(device, done):
    """Give the workloads that matched the reference there. No case may be wrong or have failed."""
    assert done.returncode == 0, done.stdout + done.stderr
    return set(re.findall(rf"^ok +(\w+) .* {device} ", done.stdout, re.MULTILINE))
