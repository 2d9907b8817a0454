"""What a run yields as it goes, and how an error becomes a case's reason."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from bench._errors import CannotRunError, CodeError, CompileError, SignatureError, WrongOutputError
from bench._processes.worker import FINDINGS, WorkerError
from bench._results.model import Heat, Measurement, Probe, Results, Status
from bench._results.privacy import Redacted, reworded

Finding = Measurement | Heat | list[Probe] | dict[str, str] | str
"""A dict has hashes of further modules, and text is a note."""

FAULTS = (*FINDINGS, WorkerError)


class Progress(Protocol):
    def expect(self, cost: float) -> None:
        """Add to the work ahead, in rough seconds."""

    def begin(self, step: str, cost: float) -> None:
        """The previous step is over and this one starts."""


@dataclass(frozen=True)
class Fault:
    status: Status
    reason: str
    is_of_variant: bool = True
    """If not, it holds only for the route."""

    def on_some_rows(self) -> "Fault":
        """Nobody wrote the variant to take a part of the rows, so it is not to blame."""
        if self.status == "skipped":
            return self
        return Fault("unsupported", reworded("on a part of the rows, {}", self.reason), False)


def untimed(blank: Measurement, fault: Fault, earlier: Iterable[Measurement]) -> list[Measurement]:
    """Give a case with its fault. A variant that the suite made is instead withdrawn at every size,
    since a race may have been lucky at the others.
    """
    withdrawn = [blank]
    if blank.advice and fault.is_of_variant and fault.status != "skipped":
        leads = {"wrong": "its answer differs from your function's: {}", "failed": "it fails: {}"}
        fault = Fault("unsupported", reworded(leads.get(fault.status, "{}"), fault.reason))
        timed = (each for each in {m.case: m for m in earlier}.values() if each.status == "ok")
        variant = blank.case.task, blank.case.variant
        withdrawn += (each for each in timed if (each.case.task, each.case.variant) == variant)
    status, reason, has_route = fault.status, fault.reason, fault.status != "unsupported"
    return [
        Measurement(
            m.case, m.work, m.starts_in if has_route else "", status, reason, m.peer, m.advice
        )
        for m in {each.case: each for each in withdrawn}.values()
    ]


def add_finding(results: Results, finding: Finding) -> Results:
    if isinstance(finding, Measurement):
        return replace(results, measurements=(*results.measurements, finding))
    if isinstance(finding, Heat):
        return replace(results, heats=(*results.heats, finding))
    if isinstance(finding, list):
        return replace(results, ceilings=(*results.ceilings, *finding))
    if isinstance(finding, dict):
        return replace(results, source_hashes=results.source_hashes | finding)
    return replace(results, notes=tuple(dict.fromkeys((*results.notes, finding))))


def describe_fault(error: Exception, cure: str = "") -> Fault:
    if isinstance(error, WrongOutputError):
        return Fault("wrong", str(error))
    if isinstance(error, CannotRunError):
        return Fault(error.status, error.reason)
    if isinstance(error, SignatureError):
        return Fault("failed", str(error))
    message = str(error)
    if isinstance(error, CompileError):
        errors = [line for line in message.splitlines() if re.search(r"\berror\b", line)]
        summary, message = (
            "does not compile",
            f"does not compile: {errors[0] if errors else message}",
        )
    else:
        summary = error.summary if isinstance(error, CodeError) else type(error).__name__
    advice = f". If no kernel runs on this device, {cure}" if cure else ""
    return Fault("failed", Redacted(summary + advice, " ".join(message.split())[:2000] + advice))
