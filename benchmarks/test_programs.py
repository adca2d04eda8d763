"""Whole programs in fresh processes: plain, then accelerated with an empty cache, and again.

`--scale` sets their size. Plain Polars runs at scale 1 at most, and its time is scaled up.
"""

import importlib.util
from pathlib import Path

import pytest

from benchmarks.conftest import run_script

FOLDER = Path(__file__).with_name("programs")
PACKAGES = {
    "clickstream": (),
    "geofeatures": (),
    "linkage": ("nameparser", "phonenumbers", "textdistance", "unidecode"),
    "sensors": ("pytz",),
    "textquality": (),
    "billing": (),
    "sequencing": (),
}
RUNS = ("plain", "cold", "cached")


def run(name, who, folder, scale):
    (folder / "harness.py").write_text((FOLDER / "harness.py").read_text())
    return run_script((FOLDER / f"{name}.py").read_text("utf-8"), who, folder, str(scale))


@pytest.mark.parametrize("name", PACKAGES)
def test_a_program(name, benchmark, label, tmp_path, request):
    if missing := [each for each in PACKAGES[name] if importlib.util.find_spec(each) is None]:
        pytest.skip(f"it needs {', '.join(missing)}")
    scale = request.config.getoption("--scale")
    small = min(scale, 1.0)

    def measure():
        runs = {"plain": run(name, "plain", tmp_path, small)}
        return runs | {each: run(name, "accelerate", tmp_path, scale) for each in RUNS[1:]}

    runs = benchmark.pedantic(measure, rounds=1)
    times = {each: output["seconds"] for each, (output, _) in runs.items()}
    times["plain"] *= scale / small
    processor = {each: output["processor"] for each, (output, _) in runs.items()}
    whole = {each: seconds for each, (_, seconds) in runs.items()}
    label("program", name, scale=scale, seconds=times, processor=processor, process=whole)
    digests = {each: output["digest"] for each, (output, _) in runs.items()}
    assert digests["cold"] == digests["cached"]
    checked = (
        digests["cold"] if scale == small else run(name, "accelerate", tmp_path, 1)[0]["digest"]
    )
    assert checked == digests["plain"]
