"""The demo and the benchmarks, each run as a user runs it."""

import json
import re
from pathlib import Path

import array_api_strict
import numpy as np
import pytest
from processes import finish, start

ROOT = Path(__file__).parents[2]


def python(device, *arguments, **environment):
    return finish(start(*map(str, arguments), GPKIT_DEVICE=device, **environment))[0]


@pytest.mark.devices("cpu", "cuda")  # .ci/check-wheel runs it on opencl
def test_demo(device):
    output = python(device, ROOT / "examples/demo.py", "--rows", 5000)
    assert f"gpkit_xp on {device}" in output
    numpy, ours, *_ = map(float, re.findall(r"accuracy ([\d.]+)", output))
    assert numpy == ours > 0.9


@pytest.mark.devices("cpu")
def test_benchmarks_check_time_save_and_draw(device, tmp_path):
    saved, chart = tmp_path / "run.json", tmp_path / "speed.svg"
    groups = ["call", "map", "reduce", "algo", "linalg", "program", "sklearn", "transfer"]
    options = ["--scale", 1e-4, "--offsets", 3, "--json", saved]
    output = python(device, "-m", "benchmarks", *groups, *options)
    rows = json.loads(saved.read_text())["rows"]
    assert list(dict.fromkeys(row["group"] for row in rows)) == groups
    for row in rows:
        ours = row["entries"]["gpkit-xp"]
        assert ours["seconds"] > 0 and ours["error"] < 1e-2 and row["reference"] == "numpy"
    assert python(device, "-m", "benchmarks", "--load", saved, "--chart", chart) == output
    assert "haversine" in chart.read_text()


@pytest.mark.devices("cpu")
def test_benchmarks_check_numpys_functions(device):
    run = ["-m", "benchmarks", "numpy", "--scale", 1e-4, "--cases", "64M", "--warm"]
    assert python(device, *run).count("Errors are against NumPy") == 2


@pytest.mark.devices("cpu")
def test_benchmarks_check_every_application_and_drawn_call(device, tmp_path):
    saved = tmp_path / "run.json"
    run = ["-m", "benchmarks", "application", "sweep", "--scale", 1e-4, "--seeds", 2]
    output = python(device, *run, "--offsets", 3, 4, "--warm", "--json", saved)
    rows = json.loads(saved.read_text())["rows"]
    listed = python(device, *run, "--list").splitlines()
    assert [f"{row['section']}/{row['case']}" for row in rows] == listed
    assert all(row["reference"] == "numpy" for row in rows)
    assert re.findall(r"\*\*application\*\*, (\w+)", output) == ["large", "small", "more"]
    assert re.findall(r"\*\*sweep\*\*, (\w+)", output) == ["small", "middling", "large"]


def test_benchmark_programs_keep_to_the_standard_and_spare_their_inputs(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.programs import MORE_PROGRAMS, PROGRAMS

    for name, (make_inputs, program) in (PROGRAMS | MORE_PROGRAMS).items():
        inputs = make_inputs(False)
        result = program(array_api_strict, *map(array_api_strict.asarray, inputs))
        assert np.isfinite(np.from_dlpack(result)).all(), name
        assert all(map(np.array_equal, inputs, make_inputs(False))), name


@pytest.mark.devices("cpu")
def test_benchmarks_time_and_check_a_first_run(device, tmp_path):
    saved = tmp_path / "run.json"
    python(device, "-m", "benchmarks", "first-run", "--cases", "cold/tour", "--json", saved)
    (row,) = json.loads(saved.read_text())["rows"]
    ours = row["entries"]["gpkit-xp"]
    assert ours["seconds"] > 0 and ours["error"] < 1e-12 and row["reference"] == "numpy"


@pytest.mark.devices("cpu")
def test_benchmarks_compare_two_runs_of_ours_alone(device, tmp_path):
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    run = ["-m", "benchmarks", "application", "--scale", 0.01, "--alone", "--cases", "large/nbody"]
    python(device, *run, "--json", before)
    output = python(device, *run, "--json", after, "--baseline", before)
    (old,), (new,) = (json.loads(path.read_text())["rows"] for path in (before, after))
    assert list(new["entries"]) == ["gpkit-xp"] and new["reference"] is None
    ratio = old["entries"]["gpkit-xp"]["seconds"] / new["entries"]["gpkit-xp"]["seconds"]
    assert f"x baseline: geometric mean {ratio:.2f}" in output
    assert python(device, "-m", "benchmarks", "--load", after, "--baseline", before) == output


@pytest.mark.parametrize("wrong", [lambda a: a * 1.01, lambda a: a * np.nan, lambda a: a[1:]])
def test_benchmarks_notice_a_wrong_result(device, monkeypatch, wrong):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.case import Case, Group
    from benchmarks.libraries import Ours
    from benchmarks.run import Session, run_case

    def fault(function):
        inputs = lambda: [session.ours.from_host(np.arange(9.0))]  # noqa: E731
        case = Case("double", inputs, lambda _, a: function(a * 2), {"numpy": lambda _, a: a + a})
        return run_case(session, "test", Group(lambda _: []), case, 0).entries["gpkit-xp"].fault

    session = Session(Ours(device), ["numpy"], timed=False)
    assert fault(lambda a: a) is None
    assert "differs from the reference" in fault(wrong)
