"""The page, the Markdown, the plots and the terminal, from made-up results."""

import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Annotation, Text

from bench._analysis.fleet import merge
from bench._analysis.what_if import WhatIf
from bench._report import ledger, pages, terminal
from bench._report.document import compose
from bench._report.plots import images
from bench._results import store

from made_up import AWKWARD, awkward_machine, broken, machine, results, saved, timed, verdict
from support import CHECKOUT, bench, read_csv, require
from warm_start import REAL_START


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        # A forked interpreter would draw only the first plot.
        patch.setattr(subprocess, "_fork_exec", REAL_START, raising=False)
        done = bench("report", saved(awkward_machine(), folder), "--out", folder)
    assert done.returncode == 0
    assert "\x1b" not in done.stdout
    return folder


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def page_of(report, name):
    text = (report / name).read_text(encoding="utf-8")
    return Page(MarkdownIt().enable("table").render(text) if name.endswith(".md") else text)


def test_each_plot_comes_as_svg_png_and_csv(report):
    kinds = "speedup", "phases", "routes", "sizes", "efficiency", "apu"
    names = [f"{workload}-{kind}" for workload in ("gapmap", "revcomp") for kind in kinds]
    expected = {f"{name}.{end}" for name in (*names, "overview") for end in ("svg", "png", "csv")}
    assert {path.name for path in (report / "plots").iterdir()} == expected
    *_, last = read_csv(report / "plots/gapmap-speedup.csv")
    assert (last["row"], last["series"]) == ("Test APU, OpenCL", "total")
    assert float([*last.values()][-1]) == pytest.approx(200.004 / 28.03)
    # At 1 MiB it takes 57 µs, and the CPU 44.
    assert "Test APU wins from 16 MiB" in (report / "plots/gapmap-sizes.svg").read_text("utf-8")


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_a_page_starts_with_the_verdict_and_users_text_stays_text(report, name):
    page = page_of(report, name)
    lines = verdict(awkward_machine())["text"].replace("\x1b", " ").splitlines()
    places = [page.text.index(line.strip()) for line in (*lines, "checked against the serial")]
    assert places == sorted(places)
    assert f"Does a GPU pay on {AWKWARD}?" in page.text
    assert "a <b>reason</b> | with two lines" in page.text
    tags = [tag for tag, _ in page.tags]
    assert not {"b", "em", "link"} & {*tags}
    assert tags.count("script") == (2 if name.endswith("html") else 0)
    assert all((report / a["src"]).exists() for tag, a in page.tags if tag == "img")


def test_the_markdown_is_short(report):
    assert len((report / "report.md").read_text("utf-8").split()) < 1500


def test_users_text_stays_text_in_plots_and_csv(report):
    drawn = "".join(ElementTree.parse(report / "plots/gapmap-efficiency.svg").getroot().itertext())
    assert AWKWARD in drawn
    rows = read_csv(report / "results.csv")
    assert {row["machine"] for row in rows} == {f"'{AWKWARD}"}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("made", "most"),
    [
        (lambda: [machine(apu=True)], 20),
        (lambda: [machine(gpu=False)], 20),
        (lambda: [*map(store.load, CHECKOUT.glob("reports/*/results.json"))], 60),
    ],
    ids=["a card", "a laptop", "published"],
)
def test_the_verdicts_fit_a_screen_or_two_and_verbose_adds_the_tables(capsys, made, most):
    composed = compose(merge(made()), {}, ())
    terminal.show_report(composed, is_verbose=False)
    short = capsys.readouterr().out
    terminal.show_report(composed, is_verbose=True)
    assert len(short.splitlines()) <= most
    assert not re.search(r"opencl:\d|cuda:\d|staged|pageable", short)
    assert "Every case of gapmap" in capsys.readouterr().out


def test_a_report_can_be_narrowed_to_some_workloads(cli, refused, tmp_path):
    run = saved(results(timed("serial", 5), timed("serial", 5, workload="revcomp")), tmp_path / "a")
    status, output, _ = cli("report", run, "--out", tmp_path / "b", "--workloads", "revcomp")
    assert (status, "gapmap" in output, "stopped early" in output) == (0, False, False)
    assert {row["workload"] for row in read_csv(tmp_path / "b/results.csv")} == {"revcomp"}
    assert "they have gapmap and revcomp" in refused(
        "report", run, "--out", run, "--workloads", "x"
    )


def test_a_run_in_which_everything_failed_still_gets_a_report(cli, tmp_path):
    run = saved(results(broken("cuda:0", reason="it melted")), tmp_path)
    assert cli("report", run, "--out", run)[0] == 0
    assert "it melted" in (run / "report.html").read_text()


def test_a_file_that_is_no_template_is_refused(refused, report, tmp_path):
    arguments = "report", report, "--out", tmp_path, "--template", report / "report.md"
    assert "not a PowerPoint" in refused(*arguments)


def test_an_earlier_reports_plots_go_but_the_users_own_stay(cli, report, tmp_path):
    shutil.copytree(report / "plots", tmp_path / "plots")
    shutil.copy(report / ledger.FILE_NAME, tmp_path)
    (tmp_path / "plots/mine.svg").write_text("<svg/>")
    cli("report", saved(results(timed("serial", 5)), tmp_path), "--out", tmp_path)
    assert (tmp_path / "plots/mine.svg").exists()
    assert not list((tmp_path / "plots").glob("revcomp*"))


@pytest.mark.parametrize(
    "made",
    [
        pytest.param([awkward_machine()], id="a card and an APU"),
        pytest.param([machine(gpu=False)], id="CPU only"),
        pytest.param([machine(f"machine number {n}", 1 + n / 9) for n in range(20)], id="twenty"),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_no_text_in_a_plot_overlaps_another_or_is_cut_off(made):
    for plot in compose(merge(made), {}, [WhatIf(link=1e11), WhatIf(shared=True)]).all_plots:
        if "revcomp" in plot.name:
            continue
        with matplotlib.rc_context():
            figure = images.lay_out(plot)
            figure.draw_without_rendering()
            texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text()]
            hidden = {
                tick.label1
                for axes in figure.axes
                for tick in axes.xaxis.get_major_ticks()
                if tick.get_loc() > axes.get_xlim()[1]
            }
            boxes = {
                text: Text.get_window_extent(text).padded(-2)
                if isinstance(text, Annotation)
                else text.get_window_extent().padded(-2)
                for text in texts
                if text not in hidden
            }
        for text, box in boxes.items():
            assert figure.bbox.contains(*box.min), (plot.name, text)
            assert figure.bbox.contains(*box.max), (plot.name, text)
        for first, second in combinations(boxes, 2):
            assert not boxes[first].overlaps(boxes[second]), (plot.name, first, second)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    require(chromium, "Chromium on PATH", "BENCH_TEST_NEEDS_BROWSER")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, tmp_path):
    """A merge, which must raise no error and ask for nothing from outside."""
    made = [awkward_machine(), machine("laptop", 2, gpu=False)]
    (file := tmp_path / "report.html").write_bytes(pages.html(compose(merge(made), {}, ())))
    page, events = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("request", lambda made: made.url.startswith("data:") or events.append(made.url))
    for event in ("dialog", "pageerror"):
        page.on(event, lambda found: events.append(found))
    page.on("console", lambda said: said.type == "error" and events.append(said.text))
    page.goto(file.as_uri())
    page.evaluate("drawing")
    yield page
    assert events == [file.as_uri()]


def test_the_page_opens_on_the_answer_and_fits_a_phone_and_paper(page):
    box = page.locator("#answer .chart:visible").bounding_box()
    assert 100 < box["height"] < 720 - box["y"]
    assert AWKWARD[:8] in "".join(page.locator("#answer .chart:visible text").all_text_contents())
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    for width, media in ((718, "print"), (360, "screen")):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("draw()")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_reader_chooses_machine_workload_and_size_and_points_at_a_bar(page):
    for name, words in {"machine": "laptop", "workload": "revcomp", "size": "1 MiB"}.items():
        page.select_option(f"#{name}", label=words)
    page.evaluate("drawing")
    assert page.locator("#answer .verdict:visible h3").inner_text().startswith("revcomp, 1 GiB: ")
    assert page.locator("#tables summary:visible").first.inner_text().endswith("revcomp at 1 MiB")
    # At that size, the one core takes 0.785 ms and all take 0.161.
    page.locator("#answer .chart:visible").hover(position={"x": 60, "y": 125})
    page.get_by_text("CPU, Numba, total: 4.87 (speedup over serial code at 1 MiB)").wait_for(
        timeout=9000
    )
