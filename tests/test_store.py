import json
from dataclasses import asdict

import jsonschema
import pytest

from bench._analysis.run import Run
from bench._errors import UsageError
from bench._results import schema, store
from bench._results.model import FORMAT, settings

from made_up import broken, machine, results, saved, timed
from support import CHECKOUT

pytestmark = pytest.mark.usefixtures("one_plot")


@pytest.fixture
def stored(tmp_path):
    return saved(machine(), tmp_path) / "results.json"


def test_results_come_back_whole_however_an_editor_saved_them(tmp_path):
    made = machine("Ünïcode")
    path = saved(made, tmp_path) / "results.json"
    text = json.dumps(json.loads(path.read_bytes()), indent=2, ensure_ascii=False)
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert store.load(path) == made


def is_within(stored, loaded):
    if isinstance(stored, dict):
        return all(key in loaded and is_within(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(loaded) and all(map(is_within, stored, loaded))
    return stored == loaded


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_run_of_each_format_opens_whole_and_gives_a_report(number, cli, tmp_path):
    path = CHECKOUT / "tests" / "stored" / f"format-{number}.json"
    raw, run = json.loads(path.read_bytes()), store.load(path)
    assert (run.format, run.selection.cache) == (FORMAT, "cold" if number > 1 else "warm")
    assert all(device.pop("peer_of", "") == "" for device in raw["devices"])
    loaded = asdict(run)
    if number < 3:
        for measurement in loaded["measurements"]:
            measurement["case"]["parameters"] = " ".join(
                settings(measurement["case"]["parameters"])
            )
    assert is_within(raw | {"format": FORMAT}, loaded)
    assert cli("report", path, "--out", tmp_path)[0] == 0


def test_what_format_2_said_in_ids_and_text_becomes_fields(tmp_path):
    raw = json.loads((CHECKOUT / "tests/stored/format-2.json").read_bytes())
    first = raw["measurements"][0] | {"status": "skipped", "timeline": []}
    case = {"device": "opencl:0@1+threads@1", "parameters": "dtype=float32 steps=30"}
    raw["measurements"] = [first | {"case": first["case"] | case}]
    (tmp_path / "results.json").write_text(json.dumps(raw))
    loaded = store.load(tmp_path)
    assert loaded.measurements[0].case.parameters == {"dtype": "float32", "steps": 30}
    assert [
        (each.part_of, each.compute_units, each.members) for each in loaded.derived_devices
    ] == [
        ("opencl:0", 1, ()),
        ("threads", 1, ()),
        ("", 2, ("opencl:0@1", "threads@1")),
    ]


def test_a_case_that_goes_wrong_later_loses_its_time(tmp_path):
    found = timed("serial", 1), timed("threads", 5), broken("serial", "wrong")
    loaded = store.load(saved(results(*found, planned_cases=3), tmp_path))
    assert (loaded.measurements, loaded.is_finished) == (found, False)
    assert [timing.contender for timing in Run(loaded).timings.values()] == ["threads"]


def test_the_published_schema_is_current():
    hint = "run: python -m bench._results.schema"
    assert json.loads(schema.PUBLISHED.read_bytes()) == schema.json_schema(), hint


@pytest.fixture(scope="module")
def validator():
    jsonschema.Draft202012Validator.check_schema(schema.json_schema())
    return jsonschema.Draft202012Validator(schema.json_schema())


def test_a_stored_run_and_a_new_one_follow_the_schema(validator, stored):
    for path in (CHECKOUT / f"tests/stored/format-{FORMAT}.json", stored):
        assert list(validator.iter_errors(json.loads(path.read_bytes()))) == []


@pytest.mark.parametrize(
    "fields",
    [{"format": FORMAT + 1}, {"machine": {}}, {"planned_sizes": [0]}, {"measurements": [{}]}],
)
def test_the_schema_refuses_what_the_suite_refuses(validator, stored, fields):
    stored.write_text(change(**fields)(stored.read_text()))
    assert not validator.is_valid(json.loads(stored.read_text()))
    with pytest.raises(UsageError):
        store.load(stored)


def change(**fields):
    return lambda text: json.dumps(json.loads(text) | fields)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "is cut short"),
        (lambda text: "", "is cut short"),
        (lambda text: '{"benchmarks": []}', "not a results file"),
        (lambda text: "[1, 2]", "not a results file"),
        (lambda text: "machine,workload\n", "not a results file"),
        (change(format=99), "from a newer release"),
        (change(machine=None), "is damaged"),
        (change(devices=[]), "measured but not listed"),
        (lambda text: text.replace('"kernel":[', '"kernel":[-1,'), "samples.kernel[0]"),
        (lambda text: text.replace('"total":[', '"total":[1e999,'), "samples.total[0]"),
        (lambda text: text.replace('"total":[', '"total":[NaN,'), "samples.total[0]"),
        (lambda text: text.replace('"test"', r'"\ud800"'), "is damaged"),
        (lambda text: "[" * 5000 + "]" * 5000, "is damaged (it is nested too deeply)"),
    ],
)
def test_a_bad_results_file_gets_its_cause(refused, stored, tmp_path, damage, cause):
    stored.write_text(damage(stored.read_text()))
    for command in (
        ("report", stored, "--out", tmp_path),
        ("compare", stored, stored),
        ("run", "--like", stored),
    ):
        assert cause in refused(*command)
    assert not (tmp_path / "report.html").exists()
