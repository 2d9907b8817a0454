"""The text of references and kernels."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from bench._shipped import ROOT

_PATTERNS = {
    "reference": "reference/{}.py",
    "cuda": "kernels/cuda/{}.cu",
    "opencl": "kernels/opencl/{}.cl",
}


@dataclass(frozen=True)
class Source:
    path: str
    """Relative, since results hold it."""
    text: str

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def numbered(self) -> str:
        """Its text, such that a compiler's message names the file and the line."""
        name = re.sub(r'["\\\n\r]', "_", self.file_name)
        return f'#line 1 "{name}"\n{self.text}'

    @property
    def sha256(self) -> str:
        """Of the text, so line ends make no difference."""
        return hashlib.sha256(self.text.encode()).hexdigest()


Sources = Mapping[str, Source]
"""By language."""


@cache
def shipped(stem: str) -> Sources:
    paths = {language: pattern.format(stem) for language, pattern in _PATTERNS.items()}
    return {
        language: Source(path, (ROOT / path).read_text(encoding="utf-8"))
        for language, path in paths.items()
        if (ROOT / path).exists()
    }


def source_hashes(sources: Iterable[Sources]) -> dict[str, str]:
    return {source.path: source.sha256 for each in sources for source in each.values()}
