"""Which files in a report's folder we wrote, so that nothing else is ever replaced or deleted."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from bench._errors import UsageError
from bench._limits import RECORD_BYTES, read_at_most
from bench._results.whole_files import write_whole

FILE_NAME = ".hetero-bench.json"
TRACE = "trace.json"
_PAGES = ("report.html", "report.md", "slides.pptx")
_PLOT = re.compile(
    r"plots/([A-Za-z0-9-]+-)?(overview|efficiency|roofline|cpu-scaling|cuda-and-opencl|speedup"
    r"|naive-and-tuned|throughput|phases|kernel-and-total|projection|timeline|price|sizes|routes"
    r"|apu|history|machines)(-\d+)?\.(svg|png|csv)"
)
_OUR_PAGE = re.compile(rb"default-src 'none'; img-src data:;.*\s*<title>Does a GPU pay")
# A report's pages are written last, and within this time of each other.
_WRITING_S = 10.0


class _Entries(msgspec.Struct, forbid_unknown_fields=True):
    written: dict[str, list[str]]
    """The SHA-256 of each file. While one is being replaced it has two."""


class Ledger:
    """The record of our files. It travels with its folder, so it vouches only for report names."""

    def __init__(self, folder: Path, inputs: Iterable[Path | None] = ()) -> None:
        self.folder = folder
        self._inputs = [path for path in inputs if path]

    def require_free(self, with_trace: bool) -> None:
        """Refuse any file that a report might need to replace, before its plots are known."""
        self._refuse_clashes([name for name in self._present() if with_trace or name != TRACE])

    def write(self, files: Mapping[str, bytes]) -> list[str]:
        """Write a report, and delete our plots that it no longer has. Give warnings."""
        self._refuse_clashes(list(files))
        present, entries, warnings = self._present(), self._entries(), []
        if entries is None:
            warnings, entries = self._set_aside([name for name in present if name in files]), {}
        unused = (name for name in present if name not in files and name != TRACE)
        outdated = [name for name in unused if not self._objection(name, entries)]
        new = {name: [_digest(content)] for name, content in files.items()}
        self._record(entries | {name: entries.get(name, []) + new[name] for name in new})
        for name, content in files.items():
            write_whole(self.folder / name, content)
        for name in outdated:
            with suppress(OSError):
                (self.folder / name).unlink()
        self._record({name: entries[name] for name in entries.keys() & self._present()} | new)
        return warnings

    def _refuse_clashes(self, names: Sequence[str]) -> None:
        entries = self._entries()
        if os.path.lexists(plots := self.folder / "plots") and not plots.is_dir():
            raise UsageError(f"{plots} is in the way; move it, or choose another --out")
        for name in names:
            path = self.folder / name
            if os.path.lexists(path) and (objection := self._objection(name, entries)):
                raise UsageError(
                    f"the report would replace {path}, which {objection}; "
                    "move or rename it, or choose another --out"
                )

    def _objection(self, name: str, entries: Mapping[str, list[str]] | None) -> str:
        """Say why a file must stay, or nothing if it may go."""
        path = self.folder / name
        try:
            if any(each.exists() and path.samefile(each) for each in self._inputs):
                return "this command reads"
            if path.is_symlink() or not path.is_file():
                return "is a link or a folder"
            if entries is None and (written_at := self._unrecorded_report_time()):
                is_edited = path.stat().st_mtime > written_at + _WRITING_S
            elif entries and name in entries:
                is_edited = _digest(path.read_bytes()) not in entries[name]
            else:
                return "this suite did not write"
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        return "was edited after it was written" if is_edited else ""

    def _present(self) -> list[str]:
        plots = sorted(f"plots/{path.name}" for path in self.folder.glob("plots/*"))
        names = "results.csv", *_PAGES, TRACE, *filter(_PLOT.fullmatch, plots)
        return [name for name in names if os.path.lexists(self.folder / name)]

    def _entries(self) -> dict[str, list[str]] | None:
        path = self.folder / FILE_NAME
        try:
            return msgspec.json.decode(read_at_most(path, RECORD_BYTES), type=_Entries).written
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"cannot read {path} ({error}); delete it") from error

    def _record(self, entries: dict[str, list[str]]) -> None:
        write_whole(self.folder / FILE_NAME, msgspec.json.encode(_Entries(entries)) + b"\n")

    def _unrecorded_report_time(self) -> float | None:
        """Give the time of a report that has no ledger, as from release 0.1 or in a copy."""
        with suppress(OSError), (self.folder / _PAGES[0]).open("rb") as page:
            if _OUR_PAGE.search(page.read(1024)):
                pages = filter(Path.exists, (self.folder / name for name in _PAGES))
                return min(path.stat().st_mtime for path in pages)
        return None

    def _set_aside(self, names: Sequence[str]) -> list[str]:
        """Move an earlier report's files to a subfolder, since without a ledger edits go unseen."""
        if not names:
            return []
        places = (self.folder / f"earlier-report{f'-{n}' if n > 1 else ''}" for n in count(1))
        place = next(each for each in places if not os.path.lexists(each))
        try:
            for name in names:
                (place / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).rename(place / name)
        except OSError as error:
            raise UsageError(f"cannot write to {place}: {error.strerror}") from error
        return [f"Nothing says whether the earlier report was edited, so it is kept in {place}."]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
