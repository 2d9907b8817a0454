"""The installed product, in a folder whose own files have the names of ours."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import CHECKOUT, bench, opencl_cpu, read_csv

pytest.importorskip("hatchling")
pytestmark = pytest.mark.usefixtures("no_shortcuts")


def call(*command, cwd):
    subprocess.run([str(part) for part in command], cwd=cwd, check=True, capture_output=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("bench", "kernels", "reference"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    call("git", "init", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test", cwd=folder)
    return folder


def from_wheel(repository):
    call(sys.executable, "-m", "build", "--no-isolation", cwd=repository)
    (wheel,) = (repository / "dist").glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"bench"}
    assert not [name for name in names if "__pycache__" in name]
    return wheel


def from_git(repository):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [from_wheel, pytest.param(from_git, marks=pytest.mark.slow)])
def test_an_install_runs_the_main_job_among_the_users_own_files(repository, tmp_path, source):
    site, work = tmp_path / "site", tmp_path / "work"
    flags = "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    call(sys.executable, "-m", "pip", "install", *flags, source(repository), cwd=tmp_path)
    (work / "kernels/opencl").mkdir(parents=True)
    (work / "kernels/opencl/gapmap.cl").write_text("not a kernel")
    (work / "reference.py").write_text("raise SystemExit('the wrong reference')")

    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    selection = "--devices", f"serial,{opencl_cpu().info.id}", "--sizes", "1M"
    selection += "--modes", "host,zero-copy", "--variants", "tuned"
    done = bench("run", "--quick", *selection, cwd=work, PYTHONPATH=path)
    assert done.returncode == 0, done.stdout + done.stderr
    (folder,) = (work / "reports/local").iterdir()
    assert {row["status"] for row in read_csv(folder / "results.csv")} == {"ok"}
    # Estimates rest on the published models, which the wheel must carry.
    assert "These are estimates" in (folder / "report.html").read_text("utf-8")
    assert list(site.glob("bench/_sources/reference/__pycache__/*.nbi"))
