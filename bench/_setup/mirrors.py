"""The address of conda-forge, or of the mirror that conda or mamba has been told to use."""

import os
from pathlib import Path
from typing import Any

import msgspec

from bench._errors import UsageError

CHANNEL = "conda-forge"


class _Settings(msgspec.Struct):
    mirrored_channels: dict[str, list[str]] | None = None
    custom_channels: dict[str, str] | None = None
    channels: list[Any] | None = None
    channel_alias: str | None = None

    def addresses(self) -> list[str]:
        bases = (self.custom_channels or {}).get(CHANNEL), self.channel_alias
        listed = (str(each).rstrip("/") for each in self.channels or ())
        return [
            *(self.mirrored_channels or {}).get(CHANNEL, ()),
            *(each for each in listed if each.endswith(f"/{CHANNEL}")),
            *(f"{base.rstrip('/')}/{CHANNEL}" for base in bases if base),
        ]


def configured_channel() -> str:
    """The installer reads the mirrors of pixi and rattler by itself."""
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        return _Settings(channel_alias=alias).addresses()[0]
    for path in _settings_files():
        try:
            settings = msgspec.yaml.decode(path.read_bytes(), type=_Settings | None)
        except (OSError, msgspec.DecodeError) as error:
            cause = str(error).partition("\n")[0]  # The other lines quote it, passwords and all.
            raise UsageError(f"cannot read {path} ({cause}); mend it, or give --channel") from error
        if settings and (addresses := settings.addresses()):
            return os.path.expandvars(addresses[0])
    return CHANNEL


def _settings_files() -> list[Path]:
    """List conda's and mamba's files, the one that overrides the others first."""
    folders = "$CONDA_PREFIX", "~", "~/.conda", "~/.config/conda", "$CONDA_ROOT"
    folders_of_all = "/etc/conda", "$PROGRAMDATA/conda"
    names = [
        f"{folder}/{name}"
        for folder in (*folders, *folders_of_all)
        for name in (".mambarc", ".condarc", "condarc")
    ]
    paths = (os.path.expandvars(name) for name in ("$CONDARC", "$MAMBARC", *names))
    return [Path(path) for path in map(os.path.expanduser, paths) if os.path.isfile(path)]  # noqa: PTH113
