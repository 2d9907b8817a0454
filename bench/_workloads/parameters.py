"""A workload's own settings."""

from dataclasses import dataclass

from bench._errors import UsageError

Value = int | str


@dataclass(frozen=True)
class Parameter:
    name: str
    summary: str
    usual: tuple[Value, ...]
    """The values that a run takes unless it is told otherwise. Without any, it stays unset."""
    allowed: range | tuple[str, ...]

    def parse(self, text: str) -> Value:
        if isinstance(self.allowed, tuple):
            if text in self.allowed:
                return text
            raise UsageError(f"{self.name} must be {' or '.join(self.allowed)}, not {text!r}")
        digits = text.removeprefix("-")
        if text.isascii() and digits.isdecimal() and len(text) < 21 and int(text) in self.allowed:
            return int(text)
        first, last = self.allowed[0], self.allowed[-1]
        raise UsageError(f"{self.name} must be a whole number from {first} to {last}, not {text!r}")


C_TYPES = {"float32": "float", "float64": "double"}
DTYPE = Parameter("dtype", "the floating-point type", ("float32",), tuple(C_TYPES))
