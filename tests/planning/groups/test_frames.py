"""`map_groups`, beside Polars' own."""

import pickle

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import polars_gpu_udf as gu
from tests.comparisons.groups import shapes, x, y

FRAME = shapes()["skewed, with null keys"]


def records(group):
    """The rows that beat all before them. Some groups have none."""
    best, kept = 0.0, []
    for value in group["x"]:
        kept.append(value is not None and value > best)
        best = value if kept[-1] else best
    return group.filter(kept).with_columns(share=x / y.sum())


def by_polars(df, function, by="key"):
    return df.lazy().group_by(by, maintain_order=True).map_groups(function, None).collect()


@pytest.mark.parametrize("by", ["key", ["key", y % 2]], ids=["a column", "with an expression"])
def test_every_shape_eager_and_lazy(engine, by):
    schema, before = records(FRAME).schema, gu.stats()
    for seed in range(3):
        for df in shapes(seed).values():
            want = by_polars(df, records, by) if len(df) else pl.DataFrame(schema=schema)
            got, lazy = (
                df.gpu_udf.map_groups(records, by),
                df.lazy().gpu_udf.map_groups(records, by),
            )
            assert_frame_equal(got, want, check_exact=True)
            assert_frame_equal(lazy.collect(), want, check_exact=True)
            assert got.n_chunks() == 1 and lazy.collect_schema() == schema
    assert (gu.stats() - before).rows_python == 0


def test_later_steps_of_a_query_stay_after_it():
    query = FRAME.lazy().gpu_udf.map_groups(records, "key").filter(y > 3).select("share").head(4)
    want = by_polars(FRAME, records).filter(y > 3).select("share").head(4)
    assert_frame_equal(pickle.loads(pickle.dumps(query)).collect(), want)


def test_columns_that_a_kernel_cannot_read_pass_through(engine):
    df = FRAME.with_columns(thing=pl.Series([{n} for n in FRAME["t"]], dtype=pl.Object))
    before, got = gu.stats(), df.gpu_udf.map_groups(lambda group: group.tail(2), "key")
    assert got["thing"].to_list() == [{n} for n in by_polars(FRAME, lambda g: g.tail(2))["t"]]
    assert (gu.stats() - before).rows_python == 0


def test_groups_that_run_again_keep_their_places(engine):
    def powers(group):
        return group.select("t", digit=2 ** (8 * group["y"][0] + 30) % 10)

    before, df = gu.stats(), shapes()["tiny"]
    assert_frame_equal(df.gpu_udf.map_groups(powers, "key"), by_polars(df, powers))
    assert 0 < (gu.stats() - before).rows_python < df["key"].n_unique()


@pytest.mark.parametrize("where", ["cpu", "python"])
def test_errors(where):
    df = pl.DataFrame({"key": ["a", None, "b"], "y": [5, 0, 1]})

    def run(function, frame=df, **options):
        return frame.gpu_udf.map_groups(function, "key", engine=where, **options).lazy().collect()

    def inverse(group):
        return pl.DataFrame({"z": 1 / group["y"][0]})

    for frame in df, df.lazy():
        with pytest.raises(ZeroDivisionError, match=r"inverse` for the group with 'key' = None\)"):
            run(inverse, frame)
    with pytest.raises(pl.exceptions.SchemaError, match="Pass the right one as `schema`"):
        run(inverse, df[:1].lazy(), schema={"z": pl.String})
    with pytest.raises(pl.exceptions.PolarsError):
        run(lambda group: group if group["y"][0] else group.select("y"))
    with pytest.raises(ValueError, match="`by` must name"):
        df.gpu_udf.map_groups(inverse, [])


def test_what_does_not_compile_runs_once_for_each_group():
    seen = []

    def noting(group):
        seen.append(group["key"][0])
        return group.head(1)

    with pytest.warns(gu.FallbackWarning, match=r"changing a `list`.*seen\.append"):
        got = FRAME.gpu_udf.map_groups(noting, "key")
    assert seen == got["key"].to_list() == FRAME["key"].unique(maintain_order=True).to_list()
    warns = pytest.warns(gu.FallbackWarning, match="in place of a DataFrame is not supported. It")
    with warns, pytest.raises(TypeError, match="must return a DataFrame, but gave 'Series' for"):
        FRAME.gpu_udf.map_groups(lambda group: group["x"], "key")


def test_a_query_finds_what_was_compiled_ahead(cold):
    returns = pl.Struct(records(FRAME).schema)
    assert gu.explain(records, FRAME.schema).return_dtype == returns
    assert gu.compile(records, FRAME, engine="cpu").return_dtype == returns
    before = gu.stats()
    FRAME.gpu_udf.map_groups(records, "key", engine="cpu")
    assert (gu.stats() - before).compiles == 0
