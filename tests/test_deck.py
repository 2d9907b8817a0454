"""The talk, from made-up results."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import combinations

import pptx
import pytest
from pptx.dml.color import RGBColor
from pptx.util import Inches, Pt

from bench._analysis.fleet import merge
from bench._analysis.known_devices import find_device
from bench._analysis.prices import resolve_prices
from bench._analysis.what_if import WhatIf
from bench._report.document import compose
from bench._report.slides.deck import build_deck
from bench._report.slides.examples import EXAMPLES
from bench._report.slides.fitting import height_of
from bench._report.slides.storyboard import APPENDIX, storyboard
from bench._report.slides.template import open_template
from bench._results import store
from bench._results.model import Work
from bench._workloads.registry import WORKLOADS
from reference import gapmap, kmers, revcomp

from made_up import AWKWARD, awkward_machine, broken, machine, results, timed
from support import CHECKOUT


def renamed(made, **work):
    own = (m for m in made.measurements if m.case.workload == "gapmap")
    own = (replace(m, case=replace(m.case, workload="mine")) for m in own)
    return replace(made, measurements=tuple(replace(m, work=replace(m.work, **work)) for m in own))


def function():
    def case(device, ms, variant="", mode=None, advice=""):
        made = timed(device, ms, mode=mode, workload="smooth", variant=variant)
        return replace(
            made, work=Work(1 << 30, 1 << 30, 1, is_tiled=False), peer=variant, advice=advice
        )

    on_card = [
        case("cuda:0", ms, "cupy", m, "Use CuPy.") for ms, m in ((30, "staged"), (2, "resident"))
    ]
    return results(case("python", 900), case("threads", 300, "rows", advice="Share."), *on_card)


RUNS = {
    "a laptop": lambda: [machine(gpu=False)],
    "a card and an APU": lambda: [awkward_machine()],
    "a user's workload": lambda: [renamed(machine(gpu=False))],
    "seven workloads": lambda: [store.load(CHECKOUT / "reports/h200")],
    "two machines": lambda: [machine("a"), machine("b", gpu=False, apu=True)],
    "a fleet": lambda: [machine(f"lab {n}", 1 + n / 7, n % 3 > 0, n % 4 == 0) for n in range(20)],
    "a history": lambda: [machine(pace=n, started=f"2026-0{n}-01T00:00:00+00:00") for n in (1, 2)],
    "a function": lambda: [function()],
}


def slides_of(made):
    return storyboard(compose(merge(made), {}, ()))


def deck_of(made, template=None):
    return pptx.Presentation(io.BytesIO(build_deck(open_template(template), "A", slides_of(made))))


@pytest.fixture(scope="module", params=RUNS)
def talk(request):
    return request.param, deck_of(RUNS[request.param]())


def boxes_of_text(slide):
    """Yield each text frame with the width and the height that it has."""
    for shape in slide.shapes:
        if shape.has_text_frame:
            yield shape.text_frame, shape.width, shape.height
        elif shape.has_table:
            for row in shape.table.rows:
                for cell, column in zip(row.cells, shape.table.columns, strict=True):
                    span = cell.span_width if cell.is_merge_origin else 1
                    yield cell.text_frame, span * column.width, row.height


def assert_laid_out(deck):
    for slide in deck.slides:
        boxes = [(s.left, s.top, s.left + s.width, s.top + s.height) for s in slide.shapes]
        for left, top, right, bottom in boxes:
            assert 0 <= left < right <= deck.slide_width
            assert 0 <= top < bottom <= deck.slide_height
        for a, b in combinations(boxes, 2):
            assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], slide.shapes[
                0
            ].text
        for frame, width, height in boxes_of_text(slide):
            for size in {run.font.size for each in frame.paragraphs for run in each.runs}:
                assert size >= Pt(16)
                assert height_of(frame.text.split("\n"), width, size.pt) <= height, frame.text


def test_nothing_overlaps_or_leaves_its_slide_and_no_type_is_small(talk):
    assert_laid_out(deck := talk[1])
    for chart in (shape.chart for s in deck.slides for shape in s.shapes if shape.has_chart):
        assert min(map(int, chart._chartSpace.xpath("//@sz"))) >= 1600


def test_a_talk_has_its_length_few_words_and_notes_and_sits_in_placeholders(talk):
    name, deck = talk
    titles = [slide.shapes.title.text for slide in deck.slides]
    length = titles.index(APPENDIX) if APPENDIX in titles else len(titles)
    assert 4 <= length < 10 if name == "a function" else 10 <= length <= 14
    for slide in deck.slides:
        assert (
            sum(len(frame.text.split()) for frame, *_ in boxes_of_text(slide)) <= 41
        )  # Its number.
        assert len(slide.notes_slide.notes_text_frame.text.split()) > 10
        assert all(shape.is_placeholder for shape in slide.shapes)
    for number, title in enumerate(titles):
        if found := re.search(r" \(1 of (\d+)\)$", title):
            pages = [f"({n} of {found[1]})" for n in range(1, int(found[1]) + 1)]
            assert all(map(str.endswith, titles[number:], pages))


def test_the_storyline_and_its_figures_are_the_verdicts():
    titles = [slide.title for slide in slides_of([machine()])]
    assert titles == [
        "Does a GPU pay for gapmap?",
        EXAMPLES["gapmap"].title,
        "We timed 3 parallel versions against serial code",
        "All 34 timed cases gave the reference's answer",
        "gapmap: over serial code, the CPU reaches 5.0× and the Test Card 2.0×, "
        "though its kernel alone reaches 95×",
        "gapmap: the Test Card spends 98% of its 100 ms on copying",
        "gapmap: the best route to the Test Card is 4.4× faster than the worst",
        "gapmap: the CPU wins at every size from 4 KiB up",
        "gapmap: the best kernels reach 87% of the CPU's limit and 95% of the Test Card's",
        "gapmap: by projection, an APU would be about as fast as the CPU",
        "The Test Card wins neither workload",
        "Conclusion: the CPU is 2.6× faster than the Test Card",
        APPENDIX,
        "revcomp: over serial code, the CPU reaches 5.0× and the Test Card 2.0×, "
        "though its kernel alone reaches 95×",
    ]


def test_an_apu_that_any_machine_measured_is_not_projected():
    titles = [
        slide.title
        for slide in slides_of([*(machine(name) for name in "acde"), machine("b", 2, False, True)])
    ]
    assert any(title.startswith("On b, gapmap: the APU takes 56 ms") for title in titles)
    assert not any("by projection, an APU" in title for title in titles)


def test_a_merge_concludes_with_the_verdict_on_all_of_its_machines():
    made = [
        results(timed("threads", 40), timed("cuda:0", ms), label=f"lab {ms}")
        for ms in (10, 100, 200)
    ]
    titles = [slide.title for slide in slides_of(made)]
    assert "Conclusion: for gapmap, a GPU pays on 1 of the 3 machines that have one" in titles


def test_a_talk_keeps_to_the_device_that_was_asked_about():
    made, asked = store.load(CHECKOUT / "reports/epyc-vm"), WhatIf.of(find_device("m1"))
    slides = storyboard(compose(merge([made]), {}, [asked]))
    assert "RTX" not in str(slides)
    (conclusion,) = (slide for slide in slides if slide.title.startswith("Conclusion"))
    assert conclusion.body.lines[:2] == (
        "Keep gapmap on the CPU; a GPU would gain little.",
        "The Apple M1 could gain at most 2.6×.",
    )


@pytest.mark.parametrize("others", [1, 5])
def test_a_workload_that_the_talks_machine_did_not_run_is_in_the_appendix(others):
    made = [*(machine(f"lab {n}") for n in range(others)), renamed(machine("b", gpu=False))]
    titles = [slide.title for slide in slides_of(made)]
    assert sum(title.startswith("On b, mine") for title in titles[titles.index(APPENDIX) :]) == 1


def test_a_gain_that_no_run_off_confirmed_is_called_unclear():
    times = {("serial", 1 << 20): 11, ("threads", 1 << 20): 10}
    times |= {("serial", 1 << 30): 900, ("threads", 1 << 30): 300}
    cases = (timed(device, ms, size) for (device, size), ms in times.items())
    titles = [slide.title for slide in slides_of([results(*cases, has_run_offs=True)])]
    assert any(title.endswith("is unclear at 1 MiB, and 3.0× at 1 GiB") for title in titles)


def test_a_price_goes_by_the_time_that_the_verdict_quotes():
    runs = merge([store.load(CHECKOUT / "reports/epyc-vm")])
    report = compose(runs, resolve_prices(runs, [("cpu", 250)]), ())
    assert "take 8.8 ms" in str(report.verdicts[0])
    assert report.priced.rows[0][-3:] == ("30.5 GB/s", "250", "122")


def test_a_talk_on_a_function_opens_with_the_decision():
    first, *others = slides_of([function()])
    assert first.title == "smooth, 1 GiB: run it with CuPy on the Test Card"
    assert first.body.lines[0] == "The Test Card is 10× faster than the CPU."
    assert others[-1].body.lines == (
        "Use CuPy.",
        "Our copies used all cores, and plain ones may be slower.",
    )


@pytest.mark.parametrize("case", [timed("serial", 5), broken("cuda:0")])
def test_a_slide_with_nothing_to_say_is_left_out(case):
    deck = deck_of([results(case)])
    assert_laid_out(deck)
    assert not any("faster" in slide.shapes.title.text for slide in deck.slides)


def test_charts_are_powerpoints_own_with_their_data_and_users_text_is_no_formula():
    deck = deck_of([awkward_machine()])
    charts = [shape.chart for slide in deck.slides for shape in slide.shapes if shape.has_chart]
    totals = dict(zip(charts[0].plots[0].categories, charts[0].series[1].values, strict=True))
    assert totals["CPU, Numba"] == pytest.approx(5, rel=0.01)
    assert any(AWKWARD[:8] in name for name in totals)
    for chart in charts:
        with zipfile.ZipFile(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)) as workbook:
            assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")
    assert not any(shape.shape_type == 13 for slide in deck.slides for shape in slide.shapes)


@pytest.mark.parametrize(
    "kept", [range(11), [5], [0], [8]], ids=["all", "title", "cover", "caption"]
)
def test_a_template_gives_its_theme_size_and_layouts_but_not_its_slides(tmp_path, kept):
    theirs = pptx.Presentation()
    theirs.slide_master.name = "Our theme"
    theirs.slides.add_slide(theirs.slide_layouts[kept[0]]).shapes.title.text = "An old talk"
    for layout in [each for n, each in enumerate(theirs.slide_layouts) if n not in kept]:
        theirs.slide_layouts.remove(layout)
    sample = theirs.slide_master.placeholders[0].text_frame.paragraphs[0].runs[0]
    sample.font.color.rgb = RGBColor(1, 2, 3)
    theirs.save(tmp_path / "theme.pptx")
    assert_laid_out(deck := deck_of([machine(gpu=False)], tmp_path / "theme.pptx"))
    assert deck.slide_width == Inches(10)
    title = deck.slides[0].shapes.title.text_frame.paragraphs[0].runs[0]
    assert (title.text, title.font.color.rgb) == ("Does a GPU pay for gapmap?", RGBColor(1, 2, 3))
    assert {slide.slide_layout.slide_master.name for slide in deck.slides} == {"Our theme"}


def test_every_workload_has_an_example_and_those_on_sequences_are_what_the_reference_gives():
    assert EXAMPLES.keys() == {*WORKLOADS}
    blocks, counts, _, answer = (row[1:] for row in EXAMPLES["gapmap"].body.rows)
    assert [str(gapmap.count_residues(block.encode())) for block in blocks] == [*counts]
    assert answer[-1] == f"column {gapmap.column_of(''.join(blocks).encode(), [0, 7], 6)}"

    row, _, flipped = ("".join(row[1:]).encode() for row in EXAMPLES["revcomp"].body.rows)
    revcomp.revcomp(row, out := bytearray(len(row)))
    assert out == flipped

    (_, row), *_, (_, *codes) = EXAMPLES["kmers"].body.rows
    kmers.kmers(row.encode(), found := [0] * 3, 3)
    assert [*map(str, found)] == codes
