"""Where a workload's three sources are."""

import hashlib
from pathlib import Path

from bench._shipped import ROOT

_PATTERNS = {
    "reference": "reference/{}.py",
    "cuda": "kernels/cuda/{}.cu",
    "opencl": "kernels/opencl/{}.cl",
}


def source_path(language: str, stem: str) -> Path:
    return ROOT / _PATTERNS[language].format(stem)


def read_source(language: str, stem: str) -> str:
    return source_path(language, stem).read_text(encoding="utf-8")


def source_hashes(stems: list[str]) -> dict[str, str]:
    """SHA-256 by relative path. It is of the text, so line ends make no difference."""
    return {
        pattern.format(stem): hashlib.sha256(read_source(language, stem).encode()).hexdigest()
        for stem in stems
        for language, pattern in _PATTERNS.items()
        if source_path(language, stem).exists()
    }
