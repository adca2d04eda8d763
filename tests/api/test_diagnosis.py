import subprocess
import sys

from tests.helpers import ROOT


def test_it_reports_the_installation(cold):
    command = [sys.executable, "-m", "polars_gpu_udf"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert str(cold) in report
    assert ["cpu", "engine", "works"] in map(str.split, report.splitlines())
    assert all(word in report for word in ("numba", "driver", "gpu engine"))
