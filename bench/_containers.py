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
    return sum(_stats(folder / "cpu.stat").get("nr_throttled", 0) for folder in _folders("cpu"))


def memory_left() -> int | None:
    rooms = []
    for folder in _folders("memory"):
        limits = _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
        used = sum(_numbers(folder, "memory.current", "memory.usage_in_bytes"))
        rooms += [limit - max(0, used - _reclaimable(folder)) for limit in limits]
    return max(0, min(rooms)) if rooms else None


def _reclaimable(folder: Path) -> int:
    """Give the bytes of the kernel's caches, which count as used but go before a limit bites."""
    stats, caches = (
        _stats(folder / "memory.stat"),
        ("active_file", "inactive_file", "slab_reclaimable"),
    )
    return sum(stats.get(f"total_{name}", stats.get(name, 0)) for name in caches)


def _stats(path: Path) -> dict[str, int]:
    words = _words(path)
    pairs = zip(words[::2], words[1::2], strict=False)
    return {name: int(value) for name, value in pairs if value.isdecimal()}


def _numbers(folder: Path, *names: str) -> list[int]:
    return [int(word) for name in names for word in _words(folder / name) if word.isdecimal()]


def _folders(controller: str) -> Iterator[Path]:
    """Yield the control group's folder, then each above it, for cgroup v1 or v2."""
    for line in _words(ROOT / "proc/self/cgroup", "\n"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            mount, own = ROOT / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
            yield from (mount / level for level in (own, *own.parents))


def _words(path: Path, separator: str | None = None) -> list[str]:
    with suppress(OSError, UnicodeError):
        return [word for word in path.read_text().split(separator) if word]
    return []
