"""The README's command on machines that lack a tool. Both fetch it from conda-forge."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from support import CHECKOUT, read_csv

SMALLEST = "--quick --sizes 4K --workloads revcomp --out out"
ZEN_5 = "EPYC-Milan,family=26,model=2"


def shell(command, **options):
    done = subprocess.run(["sh", "-c", command], capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checked_backends(folder):
    return {row["backend"] for row in read_csv(folder / "out/results.csv") if row["status"] == "ok"}


def test_zen_5_under_qemu(tmp_path):
    # Workers are emulated too, since this script is their `sys.executable`.
    (python := tmp_path / "bin/python").parent.mkdir()
    real = shlex.quote(os.path.realpath(sys.executable))
    python.write_text(f'#!/bin/sh\nexec qemu-x86_64 -cpu {ZEN_5} -0 "$0" {real} "$@"\n')
    python.chmod(0o755)
    for name in ("lib", "pyvenv.cfg"):
        (tmp_path / name).symlink_to(Path(sys.prefix, name))
    bench = shlex.join(map(str, [python, Path(__file__).with_name("patiently.py")]))
    own = dict.fromkeys(("XDG_DATA_HOME", "NUMBA_CACHE_DIR", "OCL_ICD_VENDORS"), str(tmp_path))

    command = f"{bench} setup && {bench} run --devices all {SMALLEST}"
    output = shell(command, cwd=tmp_path, env=os.environ | own)
    assert "is a PoCL that is older than this CPU" in output
    assert "Found a C compiler" in output
    assert checked_backends(tmp_path) >= {"c", "opencl"}


def test_a_debian_with_only_python(tmp_path):
    """It takes root, for debootstrap and chroot. The command itself runs without."""
    packages = "python3,python3-venv,ca-certificates"
    shell(f"debootstrap --variant=minbase --include={packages} bookworm .", cwd=tmp_path)
    tmp_path.chmod(0o755)
    certificates = "etc/ssl/certs/ca-certificates.crt"
    shutil.copy(Path("/", certificates), tmp_path / certificates)
    clone = tmp_path / "home/zoë b/clone"
    for name in ("bench", "kernels", "reference"):
        shutil.copytree(CHECKOUT / name, clone / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, clone)
    shell("chown -R 1000 home/*", cwd=tmp_path)

    readme = (CHECKOUT / "README.md").read_text("utf-8").partition("```sh\n")[2].splitlines()[0]
    as_user = "env", "-i", "HOME=/home/zoë b", "LANG=C.UTF-8", "PATH=/usr/bin:/bin"
    inside = shlex.join([*as_user, "sh", "-c", f"cd ~/clone && {readme} {SMALLEST}"])
    mounts = "mount -t proc proc proc && mount -t tmpfs tmpfs dev/shm"
    enter = f"{mounts} && chroot --userspec=1000:1000 . {inside}"
    output = shell(shlex.join(["unshare", "--mount", "sh", "-c", enter]), cwd=tmp_path)
    assert "there is no C compiler" in output
    assert "Now there is an OpenCL driver" in output
    assert checked_backends(clone) >= {"c", "opencl"}
