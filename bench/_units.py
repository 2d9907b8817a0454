"""Sizes, times, ratios and counts as people write them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from bench._errors import UsageError

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def parse_size(text: str) -> int:
    """Give the bytes that text such as ``4K`` or ``1.5GiB`` stands for, in powers of 1024."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())
    if match:
        size = int(Decimal(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
        if size >= 1024**5:
            raise UsageError(f"{text!r} is too large: a size is under 1,024 TiB")
        if size > 0:
            return size
    raise UsageError(f"{text!r} is not a size: give at least one byte, as in 4K, 1M or 2G")


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1024:
            return f"{format_number(size, trim=True)} {unit}"
        size /= 1024
    return f"{format_number(size, trim=True)} TiB"


def exact_size(size: int) -> str:
    """Write a size as `parse_size` reads it, without rounding."""
    power = max(power for power in range(5) if size % 1024**power == 0)
    return f"{size // 1024**power}{' KMGT'[power]}".strip()


def format_time(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * scale:
            return f"{format_number(seconds / scale)} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def format_ratio(ratio: float) -> str:
    digits = 3 if 0.995 <= ratio < 2 or ratio >= 100 else 2
    return f"{format_number(ratio, digits)}×"


def format_rate(bytes_per_second: float) -> str:
    return f"{format_number(bytes_per_second / 1e9, trim=True)} GB/s"


def format_energy(joules: float) -> str:
    return f"{format_number(joules * 1e9)} nJ"


def format_price(price: float) -> str:
    return format_number(price, 9, trim=True)


def format_share(share: float) -> str:
    """Write a percentage, with a decimal where it would otherwise read as all or nothing."""
    return f"{share:.1%}" if 0.995 <= share < 0.9995 or 0 < share < 0.01 else f"{share:.0%}"


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: Iterable[str], joint: str = "and") -> str:
    *rest, last = [*items] or [""]
    return f"{', '.join(rest)} {joint} {last}" if rest else last


def format_number(value: float, digits: int = 3, *, trim: bool = False) -> str:
    """Write `digits` significant digits, no exponent. With `trim`, 4.00 is 4 and 1023 stays."""
    if trim and value == int(value):
        return f"{int(value):,}"
    text = f"{Decimal(f'{value:.{digits - 1}e}'):,f}"
    return text.rstrip("0").rstrip(".") if trim and "." in text else text
