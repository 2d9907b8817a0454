"""`setup`, with a channel of two tiny packages that wrap this machine's own tools."""

import io
import json
import os
import platform
import shutil
import sys
import tarfile
from hashlib import sha256

import pytest
from filelock import FileLock

from bench._backends import c_compiler, fetched, opencl_drivers
from bench._processes.worker import Worker
from bench._setup import fetching, mirrors, needs
from bench._setup.installer import Installer

from support import opencl_cpu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="its packages are Linux's")

SUBDIR = "linux-64" if platform.machine() == "x86_64" else f"linux-{platform.machine()}"
GCC, LD = f"gcc_impl_{SUBDIR}", f"ld_impl_{SUBDIR}"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for variable in ("CC", "CFLAGS", "CONDARC", "MAMBARC", "CONDA_CHANNEL_ALIAS", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my dätä"))
    return fetched.home()


def write_channel(folder, packages):
    """Each package is a name with a version, and its files."""
    records = {}
    for subdir in (SUBDIR, "noarch"):
        (folder / subdir).mkdir(parents=True, exist_ok=True)
        (folder / subdir / "repodata.json").write_text("{}")
    for (name, version), files in packages.items():
        record = {"name": name, "version": version, "build": "0", "build_number": 0}
        record |= {"subdir": SUBDIR, "license": "MIT", "depends": []}
        paths = [{"_path": path, "path_type": "hardlink"} for path in files]
        info = {"info/index.json": record, "info/paths.json": {"paths_version": 1, "paths": paths}}
        archive = folder / SUBDIR / f"{name}-{version}-0.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for path, text in (files | {k: json.dumps(v) for k, v in info.items()}).items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text.encode()), 0o755
                tar.addfile(member, io.BytesIO(text.encode()))
        digest = sha256(archive.read_bytes()).hexdigest()
        records[archive.name] = record | {"size": archive.stat().st_size, "sha256": digest}
    (folder / SUBDIR / "repodata.json").write_text(json.dumps({"packages": records}))
    return folder


@pytest.fixture
def channel(tmp_path):
    return write_channel(tmp_path / "mirror/conda-forge", {(GCC, "1"): {"bin/x-gcc": "a compiler"}})


@pytest.fixture
def lacks_c(monkeypatch):
    """Stands for the trials, which start workers: C works once it has been fetched."""
    monkeypatch.setattr(
        needs, "why_not", lambda tool: "" if tool != "c" or fetched.root("c") else "it has none"
    )


@pytest.fixture(scope="module")
def device():
    """It is found before `home` hides what this machine's user has fetched."""
    return opencl_cpu()


def test_a_bare_machine_gets_both_tools_and_workers_use_them(
    cli, device, home, tmp_path, monkeypatch
):
    path = os.environ["PATH"]
    if not shutil.which("cc") or "/pyopencl/" not in device.driver.library:
        pytest.skip("the packages wrap the system's compiler and PyPI's PoCL")
    wrappers = {name: f'#!/bin/sh\nPATH="{path}" exec {name} "$@"\n' for name in ("cc", "ld")}
    packages = {
        (GCC, "1"): {"bin/x-gcc": wrappers["cc"]},
        (LD, "1"): {"bin/ld": wrappers["ld"]},
        ("pocl-cpu", "7.1"): {"etc/OpenCL/vendors/pocl.icd": device.driver.library},
    }
    channel = write_channel(tmp_path / "channel", packages)
    monkeypatch.setenv("PATH", str(home / "opencl/bin"))  # This PoCL looks for its linker there.
    monkeypatch.setenv("OCL_ICD_VENDORS", str(channel))

    status, output, _ = cli("setup", "--channel", channel)
    assert status == 0
    assert "runs no kernel" in output
    assert "there is no C compiler" in output
    assert f"Fetching pocl-cpu 7.1 (MIT) and {LD} 1 (MIT) from {channel}: " in output
    assert {each.name for each in home.iterdir()} == {"c", "opencl"}
    assert c_compiler.command() == [str(home / "c/bin/x-gcc")]
    selection = "--workloads revcomp --modes host,pinned --variants tuned --sizes 4K".split()
    status, output, _ = cli("check", "--devices", "c,opencl", *selection)
    assert (status, output.splitlines()[-1]) == (0, "2 ok")


def test_where_all_works_nothing_is_fetched_or_written(cli, home, monkeypatch):
    monkeypatch.setattr(needs, "why_not", lambda tool: "")
    status, output, _ = cli("setup", "--channel", "nowhere")
    assert (status, output.splitlines()[-1]) == (0, "There is nothing to fetch.")
    assert not home.parent.exists()


def test_a_dry_run_gives_the_size_and_installs_nothing(cli, channel, lacks_c):
    (archive,) = channel.rglob("*.bz2")
    status, output, _ = cli("setup", "--dry-run", "--channel", channel)
    assert status == 0
    assert f"Would fetch {GCC} 1 (MIT) from {channel}: {archive.stat().st_size} B in 1 pa" in output
    assert not list(fetched.home().rglob("x-gcc"))


def test_an_interrupted_install_is_not_used_and_the_next_mends_it_and_remove_undoes_it(
    cli, channel, home, lacks_c, monkeypatch
):
    call = Worker.call

    def interrupted(worker, method, *arguments, timeout_s):
        answer = call(worker, method, *arguments, timeout_s=timeout_s)
        if method is Installer.install:
            (home / "c/bin/x-gcc").unlink()
            (home / "c/bin/half-gcc").touch(0o755)
            raise KeyboardInterrupt
        return answer

    (home.parent / "tunings").mkdir(parents=True)
    (home.parents[2] / ".condarc").write_text(f"channel_alias: {channel.parent.as_uri()}")
    with monkeypatch.context() as patch:
        patch.setattr(Worker, "call", interrupted)
        assert cli("setup")[0] == 130
    assert str(home) not in str(c_compiler.command())
    next(channel.rglob("*.bz2")).unlink()  # What has been downloaded is not fetched again.
    assert cli("setup")[0] == 0
    assert [each.name for each in (home / "c/bin").iterdir()] == ["x-gcc"]

    assert cli("setup", "--remove")[:2] == (0, f"Removed {home}.\n")
    assert [each.name for each in home.parent.iterdir() if each.is_dir()] == ["tunings"]
    assert cli("setup", "--remove")[:2] == (0, "Nothing had been fetched.\n")


def test_a_tool_that_is_not_to_be_had_or_does_not_work_is_named_and_left_out(
    cli, channel, home, monkeypatch
):
    monkeypatch.setattr(needs, "why_not", lambda tool: "it crashed")
    status, _, errors = cli("setup", "--channel", channel)
    assert (status, errors.count("\n")) == (2, 1)
    assert f"could not fetch an OpenCL driver for the CPU from {channel} (" in errors
    assert "pocl-cpu" in errors
    assert "a C compiler with OpenMP does not work (it crashed)" in errors
    assert [each.name for each in home.iterdir()] == ["downloads"]


@pytest.mark.parametrize(
    ("tool", "variable"), [("c", "CC"), ("c", "CFLAGS"), ("opencl", "POCL_DEVICES")]
)
def test_nothing_is_fetched_where_a_variable_is_to_blame(cli, home, monkeypatch, tool, variable):
    if variable == "CFLAGS" and c_compiler.why_not():
        pytest.skip("there is no C compiler")
    monkeypatch.setenv(variable, "-fnonesuch")
    monkeypatch.setattr(needs, "why_not", lambda asked: "it fails" if asked == tool else "")
    status, _, errors = cli("setup", "--channel", home)
    assert (status, home.exists()) == (2, False)
    assert f"unset {variable}" in errors


def test_a_second_setup_and_a_folder_that_cannot_be_made_are_refused(cli, lacks_c, home):
    with FileLock(home.with_suffix(".lock")):
        assert "another `setup` is at work" in cli("setup")[2]
    home.rmdir()
    home.touch()
    assert f"cannot change {home}: File exists" in cli("setup")[2]


def test_without_a_home_folder_only_setup_is_refused(cli, lacks_c, monkeypatch):
    def homeless(*arguments, **options):
        raise RuntimeError

    monkeypatch.setattr(fetched.platformdirs, "user_data_path", homeless)
    assert (fetched.root("c"), fetched.owns("libpocl.so")) == (None, False)
    assert "there is no home folder" in cli("setup")[2]


@pytest.mark.parametrize(
    ("settings", "address"),
    [
        ("", "conda-forge"),
        ("channels: [bioconda, conda-forge]\nauto_activate_base: no", "conda-forge"),
        ("channel_alias: file:///m/", "file:///m/conda-forge"),
        ("channels: ['file:///m/conda-forge/']", "file:///m/conda-forge"),
        ("custom_channels: {conda-forge: 'file:///m'}", "file:///m/conda-forge"),
        ("mirrored_channels: {conda-forge: ['file:///m/cf']}", "file:///m/cf"),
    ],
)
def test_condas_mirror_is_used(tmp_path, monkeypatch, settings, address):
    monkeypatch.setattr(mirrors, "_settings_files", lambda: [tmp_path / ".condarc"])
    (tmp_path / ".condarc").write_text(settings)
    assert mirrors.configured_channel() == address


def test_settings_that_cannot_be_read_do_not_send_us_past_the_mirror(cli, lacks_c, tmp_path):
    (tmp_path / ".condarc").write_text("channel_alias: [file://me:secret@m")
    status, _, errors = cli("setup")
    assert (status, errors.count("\n")) == (2, 1)
    assert f"cannot read {tmp_path / '.condarc'}" in errors
    assert "secret" not in errors


def test_a_mirrors_password_and_token_are_not_shown():
    address = "https://me:secret@mirror.invalid/t/token/conda-forge"
    assert fetching.without_credentials(address) == "https://mirror.invalid/conda-forge"


@pytest.mark.parametrize(
    ("system", "variable", "folder"),
    [
        ("linux", "LD_LIBRARY_PATH", "lib"),
        ("darwin", "DYLD_FRAMEWORK_PATH", "Frameworks"),
        ("win32", "PATH", "Library/bin"),
    ],
)
def test_only_the_fetched_drivers_workers_get_its_libraries(
    home, monkeypatch, system, variable, folder
):
    monkeypatch.setattr(fetched, "home", lambda: home)
    vendors = home / "opencl" / ("Library" if system == "win32" else "") / "etc/OpenCL/vendors"
    vendors.mkdir(parents=True)
    (vendors / "cpu.icd").write_text(driver := str(vendors.parents[2] / "driver"))
    (home / "opencl" / fetched.COMPLETE).touch()
    monkeypatch.setattr(sys, "platform", system)
    *others, last = opencl_drivers.libraries()
    assert last == driver
    assert "pyopencl" not in str(others)
    assert opencl_drivers.environment(others) == {"PYOPENCL_NO_CACHE": "1"}
    places = opencl_drivers.environment([driver])[variable].split(":")
    assert str(home / "opencl" / folder) in places
