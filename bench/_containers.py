"""What this process's control group allows. Without one, as outside Linux, there is no limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ROOT = Path("/")


def core_quota() -> float | None:
    """Give the tightest limit on CPU time, in cores."""
    quotas = []
    for folder in _folders("cpu"):
        words = _words(folder / "cpu.max")
        words = words or _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def times_throttled() -> int:
    stats = (_words(folder / "cpu.stat") for folder in _folders("cpu"))
    return sum(int(s[s.index("nr_throttled") + 1]) for s in stats if "nr_throttled" in s)


def memory_left() -> int | None:
    rooms = []
    for folder in _folders("memory"):
        limits = _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
        used = sum(_numbers(folder, "memory.current", "memory.usage_in_bytes"))
        rooms += [limit - max(0, used - _cached_files(folder)) for limit in limits]
    return max(0, min(rooms)) if rooms else None


def _cached_files(folder: Path) -> int:
    """Give the bytes of cached files, which count as used but are dropped before a limit bites."""
    words = _words(folder / "memory.stat")
    stats = dict(zip(words[::2], words[1::2], strict=False))
    lists = ("active_file", "inactive_file")
    return sum(int(stats.get(f"total_{name}", stats.get(name, 0))) for name in lists)


def _numbers(folder: Path, *names: str) -> list[int]:
    return [int(word) for name in names for word in _words(folder / name) if word.isdecimal()]


def _folders(controller: str) -> Iterator[Path]:
    """Yield the control group's folder, then each above it, for cgroup v1 or v2."""
    for line in _words(ROOT / "proc/self/cgroup", "\n"):
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = ROOT / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
            yield from (mount / level for level in (own, *own.parents))


def _words(path: Path, separator: str | None = None) -> list[str]:
    with suppress(OSError, UnicodeError):
        return [word for word in path.read_text().split(separator) if word]
    return []
