"""Whole programs in fresh processes: plain, then accelerated with an empty cache, and again.

With a GPU they get twenty times the data. Plain Polars still runs at scale 1, and its time is scaled.
"""

import importlib.util
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.conftest import has_gpu, run_script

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
GPU_SCALE = 20


def run(name, who, folder, scale):
    folder.mkdir(exist_ok=True)
    (folder / "harness.py").write_text((FOLDER / "harness.py").read_text())
    return run_script((FOLDER / f"{name}.py").read_text("utf-8"), who, folder, str(scale))[0]


@pytest.mark.parametrize("name", PACKAGES)
def test_a_program(name, benchmark, label, tmp_path, request):
    if missing := [each for each in PACKAGES[name] if importlib.util.find_spec(each) is None]:
        pytest.skip(f"it needs {', '.join(missing)}")
    scale, times = request.config.getoption("--scale"), GPU_SCALE if has_gpu() else 1
    with ThreadPoolExecutor() as threads:
        by_polars = threads.submit(run, name, "plain", tmp_path / "plain", scale)
        if not has_gpu():  # or else there are cores to spare, and it takes one
            by_polars.result()
        cold = benchmark.pedantic(run, (name, "accelerate", tmp_path, scale * times), rounds=1)
    plain, cached = by_polars.result(), run(name, "accelerate", tmp_path, scale)
    seconds = {"plain": plain["seconds"] * times, "cold": cold["seconds"]}
    label("program", name, seconds=seconds | {"cached": cached["seconds"]})
    assert cached["digest"] == plain["digest"]
    assert times > 1 or cold["digest"] == plain["digest"]
