"""A command replaces or deletes only files that it made, and that nobody has edited since."""

import json
import os
import shutil
import tarfile
import time

import pytest

import bench as api
from bench._cli.main import main
from bench._report import ledger
from bench._results import store

from made_up import machine, results, saved, timed
from support import STORED, contents

pytestmark = pytest.mark.usefixtures("one_plot")

TINY = "--quick", "--devices", "serial", "--workloads", "gapmap", "--sizes", "4K"


@pytest.fixture(scope="module")
def first_report(tmp_path_factory):
    folder = saved(results(timed("serial", 9), timed("threads", 3)), tmp_path_factory.mktemp("run"))
    assert main(["report", str(folder), "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def reported(first_report, tmp_path):
    return shutil.copytree(first_report, tmp_path / "run")


@pytest.fixture
def released(tmp_path):
    with tarfile.open(STORED / "report-folder.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    return tmp_path / "old"


@pytest.mark.parametrize(
    "name", ["results.csv", "report.md", "report.html", "trace.json", "plots/gapmap-phases.png"]
)
def test_a_run_is_refused_before_it_measures_where_the_users_file_is_in_the_way(
    refused, tmp_path, name
):
    (tmp_path / "plots").mkdir()
    (tmp_path / name).write_text("mine")
    message = refused("run", *TINY, "--trace", "--out", tmp_path)
    assert f"{tmp_path / name}, which this suite did not write; move or rename it" in message
    assert contents(tmp_path) == {name: b"mine"}


def test_a_script_is_refused_in_the_same_way(tmp_path):
    (tmp_path / "slides.pptx").write_text("mine")
    with pytest.raises(api.UsageError, match="did not write"):
        api.run("gapmap", out=tmp_path)
    assert contents(tmp_path) == {"slides.pptx": b"mine"}


def test_a_run_leaves_the_users_other_files_alone(cli, tmp_path):
    (tmp_path / "plots").mkdir()
    mine = dict.fromkeys((".lock", "trace.json", "plots/figure1.svg"), b"mine")
    for name, content in mine.items():
        (tmp_path / name).write_bytes(content)
    assert cli("run", *TINY, "--out", tmp_path)[0] == 0
    assert mine.items() < contents(tmp_path).items()


def test_our_own_deck_is_not_replaced_while_it_is_the_template(refused, reported):
    before = contents(reported)
    message = refused("report", reported, "--out", reported, "--template", reported / "slides.pptx")
    assert ("which this command reads" in message, contents(reported)) == (True, before)


def test_a_copy_of_a_plot_and_its_data_stay(cli, reported):
    plot = min(reported.glob("plots/*.svg"))
    (reported / "plots/figure1.svg").write_bytes(plot.read_bytes() + b"<!-- edited -->")
    (reported / "plots/figure1.csv").write_text("mine")
    before = contents(reported / "plots")
    assert cli("report", reported, "--out", reported)[0] == 0
    assert contents(reported / "plots") == before


@pytest.mark.parametrize("name", ["slides.pptx", "report.md", "plots/gapmap-projection.svg"])
def test_an_edited_file_stays_and_nothing_else_changes(refused, reported, name):
    with (reported / name).open("ab") as file:
        file.write(b"edited")
    before = contents(reported)
    assert f"{name}, which was edited" in refused("report", reported, "--out", reported)
    assert contents(reported) == before


def test_a_link_is_not_replaced(refused, reported, tmp_path):
    (reported / "report.md").rename(tmp_path / "moved.md")
    (reported / "report.md").symlink_to(tmp_path / "moved.md")
    assert "is a link" in refused("report", reported, "--out", reported)


def test_another_runs_report_does_not_go_beside_these_results(refused, reported, tmp_path):
    other, before = saved(results(timed("serial", 1)), tmp_path / "other"), contents(reported)
    for given in ([other], [reported, other]):
        assert "holds a run" in refused("report", *given, "--out", reported)
    assert contents(reported) == before


def test_a_new_report_deletes_only_our_unedited_plots_whatever_the_ledger_says(
    cli, reported, tmp_path
):
    (reported / store.FILE_NAME).unlink()
    (reported / "plots/gapmap-projection.csv").write_text("edited")
    entries = json.loads((reported / ledger.FILE_NAME).read_text())
    for name in ("../thesis.md", "thesis.md"):
        shutil.copy(reported / "report.md", reported / name)
        entries["written"][name] = entries["written"]["report.md"]
    (reported / ledger.FILE_NAME).write_text(json.dumps(entries))

    other = saved(results(timed("serial", 1, workload="revcomp")), tmp_path / "other")
    assert cli("report", other, "--out", reported)[0] == 0
    assert [path.name for path in reported.glob("plots/gapmap*")] == ["gapmap-projection.csv"]
    assert (reported / "thesis.md").exists()
    assert (tmp_path / "thesis.md").exists()


def test_the_ledger_knows_the_name_of_every_plot():
    from bench._analysis.fleet import merge
    from bench._report.document import compose

    runs = merge([machine("a", apu=True), machine("b")])
    plots = compose(runs, {("a", "cuda:0"): 100.0}, ()).all_plots
    assert len(plots) > 20
    assert [
        plot.name for plot in plots if not ledger._PLOT.fullmatch(f"plots/{plot.name}.svg")
    ] == []


def test_the_releases_folder_is_rebuilt_and_nothing_of_it_is_lost(cli, released):
    before = contents(released)
    del before[store.FILE_NAME]
    for _ in range(2):
        assert cli("report", released, "--out", released)[0] == 0
    assert contents(released / "earlier-report") == before
    assert [path.name for path in released.glob("earlier*")] == ["earlier-report"]
    assert (released / "slides.pptx").exists()


def test_a_deck_that_was_saved_later_in_the_releases_folder_stays(refused, released):
    os.utime(released / "slides.pptx", (time.time(), (released / "report.md").stat().st_mtime + 60))
    assert "slides.pptx, which was edited" in refused("report", released, "--out", released)


def test_new_does_not_write_through_a_link(refused, tmp_path):
    (tmp_path / "kernel.cl").symlink_to(tmp_path / "elsewhere")
    assert "exists already" in refused("new", tmp_path)
    assert not (tmp_path / "elsewhere").exists()
