"""`map_groups` under `accelerate`: Polars' own frames, errors and calls."""

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.acceleration.test_accelerate import engines_of_the_same
from tests.comparisons.groups import frame, shapes, x, y

FRAME = frame([n % 67 if n % 9 else None for n in range(400)])


def best(group):
    return group.top_k(1, by="t").with_columns(share=x / y.sum())


def schema_for(df):
    return {**df.schema, "share": pl.Float64}


GROUPINGS = {
    "ordered": lambda df, f: df.group_by("key", maintain_order=True).map_groups(f),
    "several": lambda df, f: df.group_by("key", "y").map_groups(f).sort("t"),
    "rolling": lambda df, f: df.rolling("t", period="4i").map_groups(f, schema_for(df)),
    "dynamic": lambda df, f: (
        df.group_by_dynamic("t", every="5i", period="8i", group_by="key")
        .map_groups(f, schema_for(df))
        .sort("t", "share")
    ),
    "lazy": lambda df, f: (
        df.lazy().group_by(y % 3).map_groups(f, schema_for(df)).filter(y > 1).sort("t").collect()
    ),
    "lazy rolling": lambda df, f: (
        df.lazy().rolling("t", period="3i", closed="both").map_groups(f, schema_for(df)).collect()
    ),
}


@pytest.mark.parametrize("name", GROUPINGS)
def test_each_kind_of_group(name, eager):
    assert engines_of_the_same(lambda: GROUPINGS[name](FRAME, best)) <= {"cpu", "gpu"}
    for df in shapes().values():
        engines_of_the_same(lambda: GROUPINGS[name](df, best))  # noqa: B023


@pytest.mark.parametrize("name", GROUPINGS)
def test_as_many_calls_as_polars_makes(name, eager):
    seen = []

    def noting(group):
        seen.append(group["t"].to_list())
        return best(group)

    want = GROUPINGS[name](FRAME, noting), sorted(seen)
    seen.clear()
    with gu.accelerate() as report:
        assert GROUPINGS[name](FRAME, noting).equals(want[0]) and sorted(seen) == want[1]
    (site,) = report.to_frame().iter_rows(named=True)
    assert site["engine"] == "python" and "changing a `list`" in site["blockers"][0]


def test_what_polars_refuses(eager):
    engines_of_the_same(lambda: FRAME.group_by("key").having(pl.len() > 2).map_groups(best))
    engines_of_the_same(lambda: FRAME.group_by(y % 2).map_groups(best))
    engines_of_the_same(lambda: FRAME.group_by("nothing").map_groups(best))


@pytest.mark.parametrize(
    "function",
    [
        lambda g: pl.DataFrame({"z": 1 // (g["t"][0] - 50)}),
        lambda g: g["x"],
        lambda g: None if g["t"][0] == 50 else g,
        lambda g: g.select("t") if g["t"][0] == 50 else g,
        lambda g: pl.DataFrame({"z": 0.5 if g["t"][0] == 50 else 1}),
        lambda g: pl.DataFrame({"z": [None if g["t"][0] == 50 else 1]}),
        lambda g: pl.DataFrame({"z": [None if g["t"][0] == 0 else 1]}),
    ],
)
def test_odd_results(function, eager):
    engines_of_the_same(lambda: GROUPINGS["ordered"](FRAME, function))
    lazy = lambda: FRAME.lazy().group_by("key", maintain_order=True)
    engines_of_the_same(lambda: lazy().map_groups(function, {"z": pl.Int64}).collect())
