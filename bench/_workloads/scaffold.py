"""A small working workload, for a user to edit."""

import os
import re
from pathlib import Path
from string import Template

from bench._errors import UsageError
from bench._workloads.vetting import is_taken

_TEMPLATE = Path(__file__).with_name("template")


def write_workload(folder: Path) -> list[Path]:
    """Nothing that exists is overwritten."""
    templates = {folder / path.stem: path for path in sorted(_TEMPLATE.glob("*.in"))}
    try:
        if present := [path for path in templates if os.path.lexists(path)]:
            raise UsageError(f"{present[0]} exists already; choose another folder")
        folder.mkdir(parents=True, exist_ok=True)
        for path, template in templates.items():
            text = Template(template.read_text(encoding="utf-8")).substitute(name=_name(folder))
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}") from error
    return list(templates)


def _name(folder: Path) -> str:
    name = "_".join(re.findall(r"[A-Za-z0-9-]+", folder.resolve().name))[:32]
    return name if name[:1].isalpha() and not is_taken(name) else f"my_{name or 'workload'}"
