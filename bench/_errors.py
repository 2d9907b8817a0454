"""The errors that users see, each as one line."""


class UsageError(Exception):
    """A bad call or bad input: exit status 2."""


class DeviceError(Exception):
    """A device failed or gave a wrong answer: exit status 1."""
