"""Exit statuses. Success means that something was proved."""

from collections.abc import Collection, Sequence

from bench._errors import UsageError
from bench._results.model import Case, Measurement
from bench._results.privacy import in_full

FINDING, BAD_CALL, INTERRUPTED = 1, 2, 130


def exit_status(measurements: Sequence[Measurement], asked: Collection[Case] = ()) -> int:
    """Give the exit status. Only cases that were asked for count as proof, not added rivals."""
    if any(each.is_fault for each in measurements):
        return FINDING
    wanted = [each for each in measurements if not asked or each.case in asked]
    passed = {each.case.workload for each in wanted if each.status == "ok"}
    for each in wanted:
        if each.case.workload not in passed:
            raise UsageError(
                f"nothing that was asked of {each.case.workload} could be checked: "
                f"on {each.case.device}, {in_full(each.reason)}"
            )
    return 0
