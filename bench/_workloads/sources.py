"""The text of references and kernels."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from bench import _limits
from bench._shipped import ROOT
from bench._text import decode

LANGUAGES = {"cuda": "cu", "opencl": "cl"}
"""The suffix of each language's files. `Kernels` and `Workload` have a field of its name."""
SUFFIXES = {**LANGUAGES, "c": "c"}
"""A tiled workload may have C too."""
_COMMENT_OR_INCLUDE = re.compile(
    r'//.*|/\*(?s:.*?)\*/|^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)[">].*', re.MULTILINE
)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.MULTILINE)
_HEADER_SUFFIXES = (".h", ".hpp", ".cuh", ".cu", ".cl", ".c", ".inc")


@dataclass(frozen=True)
class Source:
    path: str
    """It is relative, since results hold it."""
    text: str

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def numbered(self) -> str:
        """Its text, such that a compiler's message names the file and the line."""
        return line_directive(1, self.file_name) + self.text

    def place_of(self, function: str) -> str:
        """Give the file and line at which a name is first followed by a bracket."""
        found = re.search(rf"\b{re.escape(function)}\s*\(", text := self.numbered)
        if not found:
            return self.file_name
        *_, start = re.finditer(r'^#line (\d+) "(.*)"\n', text[: found.start()], re.MULTILINE)
        lines_below = text.count("\n", start.end(), found.start())
        return f"{start[2]}:{int(start[1]) + lines_below}"

    @property
    def sha256(self) -> str:
        """Hash the text, so that line ends make no difference."""
        return hashlib.sha256(self.text.encode()).hexdigest()


Sources = Mapping[str, Source]
"""Sources by their language."""


def line_directive(line: int, file_name: str) -> str:
    name = re.sub(r'["\\\n\r]', "_", file_name)
    return f'#line {line} "{name}"\n'


@cache
def probe_sources() -> Sources:
    """Read the kernels that probe the ceilings."""
    sources = {}
    for language, suffix in SUFFIXES.items():
        file = ROOT / (path := f"kernels/{language}/ceilings.{suffix}")
        text = with_headers(file.read_text(encoding="utf-8"), file.name, file.parent)
        sources[language] = Source(path, text)
    return sources


def source_hashes(sources: Iterable[Sources]) -> dict[str, str]:
    return {source.path: source.sha256 for each in sources for source in each.values()}


def with_headers(text: str, name: str, folder: Path) -> str:
    """Put in the headers that lie beside it, so that hashes and drivers' caches cover them."""
    sizes: list[int] = []

    def read(header: Path, depth: int) -> str:
        content = _limits.read_at_most(header, _limits.SOURCE_BYTES)
        sizes.append(len(content))
        _limits.require_at_most(depth, _limits.INCLUDE_DEPTH, f"levels of headers in {name}")
        _limits.require_at_most(len(sizes), _limits.INCLUDES, f"or more includes in {name}")
        _limits.require_at_most(sum(sizes), _limits.SOURCE_BYTES, f"bytes of headers in {name}")
        return decode(content)

    return _expanded(text, name, folder, (), read)


def _expanded(
    text: str, name: str, folder: Path, within: tuple[Path, ...], read: Callable[[Path, int], str]
) -> str:
    def include(found: re.Match[str]) -> str:
        header = (folder / (found[2] or "")).resolve()
        is_own = found[1] == '"' or header.suffix in _HEADER_SUFFIXES
        if not (is_own and header.is_file()):
            return found[0]
        if header in within:
            return ""
        chain = *within, header
        content = _expanded(read(header, len(chain)), header.name, header.parent, chain, read)
        body = line_directive(1, header.name) + _ONCE.sub("", content)
        if _ONCE.search(content):
            guard = "BENCH_ONCE_" + re.sub(r"\W", "_", "_".join(header.parts[-2:]), flags=re.ASCII)
            body = f"#ifndef {guard}\n#define {guard}\n{body}\n#endif"
        line = text.count("\n", 0, found.start()) + 2
        return f"{body}\n{line_directive(line, name)}".removesuffix("\n")

    return _COMMENT_OR_INCLUDE.sub(include, text)
