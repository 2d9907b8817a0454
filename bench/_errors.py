"""The errors that users see, each as one line or as a case's row."""

from typing import Literal


class UsageError(Exception):
    """A bad call or bad input: exit status 2."""


class WrongAnswer(AssertionError):  # noqa: N818
    """`bench.check` found a peer wrong, or could not run it. The message says where and why."""


class CodeError(UsageError):
    """Someone else's code failed. Its words may name anyone, so only the summary is stored."""

    def __init__(self, message: str, summary: str = "") -> None:
        super().__init__(message)
        self.summary = summary or message


class SavingError(UsageError):
    """The function saves a file, which calls on data of our making would spoil."""

    def __init__(self, file: str, outcome: str) -> None:
        super().__init__(file, outcome)

    def __str__(self) -> str:
        file, outcome = self.args
        return (
            f"the function writes {file}, and it would be called hundreds of times on other data; "
            f"ask about the part that computes. {outcome}"
        )


class DeviceError(Exception):
    """A device failed or gave a wrong answer: exit status 1."""


class WrongOutputError(Exception):
    """The message names the first wrong element, both values and the count."""

    def __init__(self, message: str, cure: str = "") -> None:
        """The cure is for a user's code, should that be right after all."""
        super().__init__(message)
        self.cure = cure


class ReferenceFault(Exception):  # noqa: N818
    """The reference is unsound, so no variant can be judged. The message is our own."""


class CompileError(Exception):
    """The message is the compiler's."""


class SignatureError(CompileError):
    """A kernel is missing, or takes other arguments than it is given. The message is our own."""


class CannotRunError(Exception):
    """A limit that shows only once the device is open. It is no fault."""

    def __init__(self, status: Literal["unsupported", "skipped"], reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason
