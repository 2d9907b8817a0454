"""``cluster.json``: what a cluster's run was asked for, and which folder is which machine's."""

import hashlib
import hmac
import json
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from bench import _limits
from bench._cluster.job import Order
from bench._errors import UsageError
from bench._results import folders, store
from bench._results.model import Results
from bench._run.recording import timestamp

FILE_NAME = "cluster.json"


@dataclass(frozen=True)
class Manifest:
    started: str
    order: Order
    salt: str
    machines: tuple[str, ...]
    """A digest of each machine's name, in the order of their numbers."""

    @classmethod
    def of(cls, order: Order, names: Sequence[str]) -> "Manifest":
        salt = secrets.token_hex(16)
        return cls(timestamp(), order, salt, tuple(_digest(salt, name) for name in names))

    @property
    def numbers(self) -> range:
        return range(1, len(self.machines) + 1)

    def number_of(self, name: str) -> int | None:
        return dict(zip(self.machines, self.numbers, strict=True)).get(_digest(self.salt, name))

    def label_of(self, number: int) -> str:
        return f"{(self.order.label or '').strip() or 'machine'} {number}"


def is_in(folder: Path) -> bool:
    return os.path.lexists(folder / FILE_NAME)


def save(manifest: Manifest, folder: Path) -> None:
    store.write_whole(folder / FILE_NAME, msgspec.json.encode(manifest) + b"\n")


def load(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        content = _limits.read_at_most(path, _limits.RECORD_BYTES)
        return msgspec.convert(json.loads(content), Manifest)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged ({error})") from error


def folder_of(folder: Path, number: int) -> Path:
    return folder / f"machine-{number}"


def results_of(folder: Path, number: int) -> Results | None:
    path = folder_of(folder, number) / store.FILE_NAME
    return store.load(path) if os.path.lexists(path) else None


def is_complete(results: Results | None) -> bool:
    return results is not None and results.is_finished and not results.ceilings_pending


def find_resumable(wanted: Path | None) -> Path:
    """Give the folder to resume: `wanted`, or else the newest unfinished run of a cluster."""
    if wanted is not None:
        if not is_in(wanted):
            raise UsageError(f"{wanted} holds no run of a cluster to resume")
        return wanted
    unfinished = []
    for folder in (path.parent for path in folders.LOCAL.glob(f"*/{FILE_NAME}")):
        with suppress(UsageError):
            manifest = load(folder)
            if not all(is_complete(results_of(folder, number)) for number in manifest.numbers):
                unfinished.append((manifest.started, folder))
    if not unfinished:
        raise UsageError(
            f"no run of a cluster under {folders.LOCAL} is unfinished; name one with --out"
        )
    return max(unfinished)[1]


def _digest(salt: str, name: str) -> str:
    return hmac.new(salt.encode(), ascii(name).encode(), hashlib.sha256).hexdigest()
