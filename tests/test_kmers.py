"""`kmers` against outside answers, and its parameter through a whole run."""

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from bench._inputs.records import Records
from bench._inputs.rows import mostly
from bench._plan.probing import probe_schedule
from bench._results import store
from bench._results.model import Selection
from bench._units import GIB, MIB
from bench._workloads.shipped.kmers import SEPARATOR

from made_up import machine, saved
from support import (
    bench,
    interpreted_on,
    inventory,
    kernel_devices,
    plan_of,
    public_data,
    read_csv,
)

pytestmark = pytest.mark.usefixtures("one_plot")

DEVICES = ["python", "serial", "threads", *(device.info.id for device in kernel_devices())]


def by_strings(text, k):
    for window in (text[start : start + k].upper() for start in range(len(text))):
        if len(window) == k and set(window) <= set("ACGT"):
            canonical = min(window, reverse_complement(window))
            yield int(canonical.translate(str.maketrans("ACGT", "0123")), 4)
        else:
            yield 2**64 - 1


@pytest.mark.parametrize("k", range(1, 33))
def test_the_reference_gives_the_smaller_of_each_window_and_its_reverse_complement(k):
    row = mostly(b"ACGTacgt", np.resize(np.frombuffer(b"NU-", np.uint8), 400), seed=k)
    codes = interpreted_on(f"kmers k={k}", row).arrays["codes"]
    assert codes.tolist() == list(by_strings(row.tobytes().decode(), k))
    assert 100 < np.count_nonzero(codes != 2**64 - 1) < 400


@pytest.mark.parametrize(
    ("text", "k", "lines"),
    [
        (">a\r\nAC\r\nGT\r\n", 3, ["a\t1\t6", "a\t2\t6"]),
        (f">c\n{'C' * 32}A\n", 32, [f"c\t1\t{0x5555555555555555}", f"c\t2\t{0x5555555555555554}"]),
        (">a\nAAC\n>short\nG\n>b\nTNtt\n", 2, ["a\t1\t0", "a\t2\t1", "b\t3\t0"]),
        (">a\nACG\n>b\nTACGT\n", 6, []),
    ],
)
def test_apply_prints_the_windows_of_each_record(cli, file_with, text, k, lines):
    status, output, _ = cli("apply", "kmers", file_with(text), "-k", k)
    assert (status, output.splitlines()) == (0, lines)


@pytest.mark.parametrize("device", DEVICES)
def test_phage_lambda_has_the_counts_that_jellyfish_gives(cli, device):
    path = public_data("lambda_NC_001416.fa")
    output = cli("apply", "kmers", path, "-k", 11, "--device", device)[1]
    codes = [line.split("\t")[2] for line in output.splitlines()]
    assert (len(codes), len(set(codes))) == (48_492, 47_379)


@pytest.mark.parametrize("k", ["0", "33", "2.5", "²"])
def test_apply_refuses_a_k_that_has_no_code(refused, file_with, k):
    assert "from 1 to 32" in refused("apply", "kmers", file_with(">a\nACGT\n"), "-k", k)


def test_a_run_joins_records_so_that_no_window_crosses_two():
    records = Records.join([("a", b"AC"), ("empty", b""), ("b", b"GT")])
    assert records.ended_by(SEPARATOR).tobytes() == b"ACNNGTN"


def test_its_ceilings_and_its_default_sizes_follow_its_output():
    plan = plan_of(
        Selection(workloads=("gapmap", "revcomp", "kmers")), inventory(), 99 * GIB, (MIB, GIB)
    )
    sizes = {(case.task, case.size_bytes) for case in plan.cases if case.size_bytes > MIB}
    assert sizes == {("gapmap", GIB), ("revcomp", GIB)}
    (probes,) = probe_schedule(plan, [[("kmers k=21", MIB)]])
    assert [target.size for target in (probes.get("c") or probes["threads"]).after] == [8 * MIB]


def test_each_value_of_a_parameter_gets_its_own_rows_verdict_and_plots(tmp_path):
    selection = "--workloads", "kmers", "--set", "k=31, 9", "--set", "k=9", "--sizes", "64K"
    selection += "--modes", "host,zero-copy", "--devices", "cpu"
    done = bench("run", "--quick", *selection, "--out", tmp_path / "a")
    assert done.returncode == 0
    assert 0 < done.stdout.index("kmers k=9, ") < done.stdout.index("kmers k=31, ")
    rows = read_csv(tmp_path / "a/results.csv")
    assert {(row["workload"], row["parameters"]) for row in rows} == {
        ("kmers", "k=9"),
        ("kmers", "k=31"),
    }
    assert all(float(row["kernel_efficiency"]) > 0 for row in rows)
    assert {float(r["speedup_serial"]) for r in rows if r["device"] == "serial"} == {1}
    assert (tmp_path / "a/plots/kmers-k-31-efficiency.png").exists()

    like = "--like", tmp_path / "a", "--quick"
    bench("run", *like, "--devices", "serial", "--out", tmp_path / "b")
    repeated = {m.case.task for m in store.load(tmp_path / "b").measurements}
    assert repeated == {"kmers k=9", "kmers k=31"}


def test_parameters_in_a_results_file_cannot_name_another_folder(cli, tmp_path):
    path = saved(machine(gpu=False), tmp_path) / "results.json"
    path.write_text(path.read_text().replace('"parameters":""', '"parameters":"k=/../../x"'))
    assert cli("report", path, "--out", tmp_path / "out")[0] == 0
    assert {file.parent for file in tmp_path.rglob("*.png")} == {tmp_path / "out/plots"}
