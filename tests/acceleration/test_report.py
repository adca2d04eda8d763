"""The report says why rows ran in Python, and what to fix first."""

import time

import polars as pl
import pytest

import polars_gpu_udf as gu

pytestmark = pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning")


def sleepy(n):
    time.sleep(0.01)
    return n


def test_without_calls_it_says_so():
    with gu.accelerate() as report:
        assert "no call" in str(report) and "no call" in report._repr_html_()
    assert report.to_frame().is_empty()


def test_the_first_to_fix_is_the_slowest_that_can_be():
    def whole_column(column):
        return column * 2

    with gu.accelerate() as report:
        pl.Series([1, 2, 3]).map_elements(sleepy)
        pl.select(pl.int_range(9).map_batches(whole_column, pl.Int64))
    (site,) = (site for site in report._sites.values() if "whole_column" in site.function)
    site.seconds = 60.0
    assert "whole columns already" in str(report) and "Fix `sleepy`" in str(report)


def test_a_call_that_takes_no_time_is_not_worth_fixing():
    with gu.accelerate() as report:
        pl.Series([1]).map_elements(lambda n: print(end="") or n)
    report._elapsed = 1e6
    assert "calling `print`" in str(report) and "No function is known" in str(report)


def last_digit(n):
    power = 1
    for _ in range(70):
        power *= n
    return power % 10


@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame["n"].map_elements(last_digit, pl.Int64),
        lambda frame: frame["n"].rolling_map(lambda window: last_digit(window[0]), 1),
        lambda frame: frame.group_by("g", maintain_order=True).agg(
            pl.col("n").map_batches(lambda ns: last_digit(ns[0]), pl.Int64, returns_scalar=True)
        ),
        lambda frame: frame.group_by("g", maintain_order=True).map_groups(
            lambda group: pl.DataFrame({"digit": [last_digit(group["n"][0])]})
        ),
    ],
    ids=["rows", "windows", "batches", "frames"],
)
def test_rows_that_run_again_are_counted_and_explained(query, eager):
    frame = pl.DataFrame({"g": [i // 4 for i in range(1000)], "n": [1] * 800 + [3] * 200})
    with gu.Config(engine="cpu"), gu.accelerate() as report:
        query(frame)
    assert "200 rows ran again in Python" in str(report)
    assert report.to_frame(details=True)["rows_python"].item() >= 200


def test_a_name_stays_text_on_one_line():
    function = lambda n: sleepy(n)
    function.__qualname__ = "<script>|\n\x1b"
    with gu.accelerate() as report:
        pl.Series([1, 2, 3]).map_elements(function)
    heading, row, blank, *notes = str(report).splitlines()
    assert r"<script>|\n\x1b" in row and (len(row), blank) == (len(heading), "")
    assert any(note.startswith(r"Fix `<script>|\n\x1b` at") for note in notes)
    assert "<script>" not in report._repr_html_() and "&lt;script&gt;|" in report._repr_html_()
