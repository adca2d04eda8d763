"""A DataFrame's methods, its expressions, and making one, against Polars itself."""

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.frames import NAMES, assert_agree, choosing, groups
from tests.comparisons.vectors import sources
from tests.helpers import sweep

ROWS = """g.sort("i", descending=True, nulls_last=True); g.head(len(g) // 2); g.tail(-1); g.head(-2); g.tail()
g.sort(["s", "j"], descending=[True, False], maintain_order=True); g.sort("zoned"); g.slice(-3, 2); g.slice(1)
g.sort("x").sort("x", descending=True); g.sort("j", c("x") * 2); g.sort("s", "b"); g.sort("day", nulls_last=True)
g.top_k(2, by="r"); g.bottom_k(3, by=["j", "n"], reverse=[True, False]); g.top_k(1, by="i"); g.reverse()
g[1]; g[-1]; g[::-2]; g[1:4]; g[[0, -1]]; g[g["r"].arg_sort()[:2]]; g[np.argsort(g["n"].to_numpy())]; g[:, 1:3]
g[["s", "wide"]]; g[1:, ["x", "key"]]; g.gather_every(2, 1); g.clear(); g.drop("x", "money"); g.drop(["s"])
g.rename({"x": "y", "y": "x"}); g.with_row_index("at", len(g)).filter(c("at") % 2 == 0); g.drop_nulls(["x", "day"])
g.select("x", "s").drop_nulls(); g.filter(c("x") > 1, b=True); g.filter(g["s"] == "a"); g.filter([v > 4 for v in g["r"]])
g.filter(c("r") == c("r").max()); g.filter(c("r").max() > 8); g.unique("j", keep="last", maintain_order=True)
g.unique(["s", "b"], keep="none", maintain_order=True); g.select("x", "day").unique(maintain_order=True)
pl.concat([g.tail(1), g.head(2)]); g.vstack(g.with_columns(c("x") + 1, s=lit("new"))); g if len(g) < 3 else g[1:]
pl.concat([g.select("x"), g.select("s")], how="horizontal"); g.cast({"j": pl.Int64}); g.select("r", "n").max()
g.with_columns(z=c("r").cum_sum()).sort("n").filter(c("z") > 5).tail(3); g.select(c("r")).sort("r")
g.with_columns(z=0.5) if len(g) < 4 else g.sort("r").with_columns(z=c("r") / 3); g["s"].value_counts().sort("s")"""
ARITHMETIC = """c("x") / 3; c("x") / c("r").sum(); c("r").first() / 3; c("x") / c("y")
c("x") + 0; 0 - c("x"); c("x") - 0.0; 0.0 + c("x"); c("x") * 0; c("x") * 1; c("x") * -1; c("x") / 1; c("x") // 0.3; c("x") % 0.3
c("i") / 3; c("i") / c("j"); c("i") // c("j"); c("i") % 7; c("i") // -2; 7 // c("j"); c("j") + 100; c("j") * len(g); c("j") + 1000
c("u") - 1; c("u") + c("j"); c("u") * -1; c("f") * 1.1; c("f") / 3; c("f") + c("i"); c("f") / c("j"); c("j") / 3; 2 / c("x")
c("r") ** 2; c("r") ** 0.5; c("r").pow(1.7); c("r") ** c("y"); 2 ** c("r"); c("j") ** 2; c("n") ** 0.5; c("r") ** c("r").max()
-c("x"); abs(c("j")); ~c("b"); c("b") & (c("x") > 0); c("b") | (c("i") < 2); c("b") ^ True; c("i") & 6; c("b") + 1; c("b") * c("x")
c("x") == c("y"); c("x") >= 2; c("i") < 2.5; c("u") > c("j"); c("f") > 0.1; c("j") != 300; c("s") < "b"; c("s") == c("s").shift()
c("kind") == "a"; c("x").is_between(0, "r", closed="left"); c("i").add(1).mul(c("n")).gt(9); c("r") * g["r"].mean(); c("x") + g["y"]
(c("r").rank("ordinal") - 1) / (len(g) - 1); lit(1) / len(g); lit(len(g)) * c("f"); lit(np.float64(2)) * c("f"); c("x") + None
when(c("x") > 1).then(1).otherwise(0) * c("f"); when(c("b")).then(c("j")).otherwise(0); when(c("b")).then("x").otherwise("i")
when(c("j") > 50).then(lit("high")).when(c("j") > 9).then("s").otherwise(None); when(c("b"), j=1).then(c("ts"))
when(c("r").max() > 8).then(c("r").min()).otherwise(0); when(c("b")).then(None).otherwise(2.5); pl.coalesce("x", "i", 0)
pl.max_horizontal("x", "r", 3); pl.min_horizontal(["i", "j"]); pl.sum_horizontal("j", "u", "n"); pl.sum_horizontal("x", "y")
c("x").fill_null(0); c("j").fill_null(c("r").mean()); c("s").fill_null("none"); c("day").fill_null(strategy="backward")
c("x").fill_nan(None); c("x").fill_nan(c("y")); c("x").clip(0, c("r").max()); c("i").is_in([1, 2, 3]); c("s").is_in(("a", "é"))"""
METHODS = """c("x").sum(); c("j").sum(); c("b").sum(); c("f").mean(); c("b").mean(); c("i").median(); c("r").std(); c("f").var(0)
c("x").min(); c("s").max(); c("zoned").min(); c("kind").first(); c("day").last(); c("x").count(); c("s").len(); c("s").n_unique()
c("x").null_count(); c("j").product(); c("b").any(); c("b").all(); c("r").arg_max(); c("r").quantile(0.3); c("r").dot(c("y"))
pl.len(); pl.sum("n"); pl.first("s"); pl.count("x"); pl.int_range(pl.len()); pl.int_range(1, len(g) + 1, dtype=pl.UInt32)
c("r").filter(c("b")).mean(); c("s").sort_by("r", descending=True).first(); c("x").get(c("r").arg_min()); c("r").get(1)
c("x").shift(2); c("j").shift(-1, fill_value=0); c("x").diff(); c("u").diff(); c("r").pct_change(); c("j").cum_sum(); c("x").cum_max()
c("r").log(); c("n").sqrt(); c("r").log(2); c("x").round(1); c("r").exp().floor(); c("x").sign(); c("x").is_nan(); c("s").is_null()
c("x").rank(); c("i").rank("dense", descending=True); c("r").ewm_mean(span=3); c("x").interpolate(); c("x").forward_fill()
c("x").rolling_mean(3); c("j").rolling_sum(2, min_samples=1); c("x").rolling_max(4, center=True); c("r").rolling_std(4, min_samples=2)
c("x").sort().head(2); c("s").reverse(); c("j").unique(maintain_order=True); c("x").drop_nulls(); c("r").mean().round(2).abs()
c("r").cast(pl.Int32); c("j").cast(pl.String); c("kind").cast(pl.String); c("b").cast(float); c("ts").cast(pl.Date); c("ts").cast(pl.Int64)
c("s").str.to_uppercase(); c("s").str.len_chars(); c("s").str.join("-"); c("s").str.contains("a"); c("x").name.suffix("_2")
c("ts").diff(); c("zoned").diff().dt.total_seconds(); c("day").diff().dt.total_days(); c("ts") - c("ts").min(); c("zoned").dt.hour()
c("ts") + dt.timedelta(hours=len(g)); c("ts") > dt.datetime(1970, 1, 2); c("day") <= dt.date(1970, 1, 3); c("ts").dt.epoch("s")
c("ts").dt.weekday(); c("day").dt.ordinal_day(); c("ts").dt.week(); c("zoned").dt.date(); c("day").dt.quarter(); c("day").dt.epoch("ms")
c("ts").diff().abs() if False else c("ts").diff() > dt.timedelta(0); c("day").dt.year(); c("ts").diff().dt.total_minutes()
lit(None); lit(None, dtype=pl.Int8); lit("a"); lit(len(g)); lit(2**40); lit(dt.date(2020, 1, 1)); lit(1, pl.Float32); g["s"][0] is None
c("x", "y") * 2; c(["r", "n"]).max(); c(pl.Float64).shift().name.prefix("old "); pl.all().exclude("wide", "money", "pair").first()
pl.exclude("x"); c("^[xy]$").abs(); pl.col.r + 1; z=g["x"].to_numpy(); g["r"] * 2; [c(name).sum() for name in ("r", "n")]"""
MAKING = """{"key": g["key"][0], "n": len(g), "top": g["x"].max(), "name": g["s"][0], "at": g["ts"][0], "is": len(g) > 2}
{"n": len(g), "x": g["x"], "mean": np.mean(g["r"].to_numpy()), "sum": g["n"].to_numpy().sum(), "none": None, "text": "a"}
{"x": [g["x"][0]], "i": [g["i"][-1]], "s": [g["s"][0]], "day": [g["day"][0]], "none": [None], "b": (True,)}
{"mixed": [v if v > 3 else 1 for v in g["r"]], "at": range(len(g)), "gap": [t - g["ts"][0] for t in g["ts"]]}
{"words": [g["s"].to_list()], "numbers": [[len(g), 2]]}; {"zoned": g["zoned"].to_list(), "f": g["f"].to_numpy()}
{"x": g["x"].to_list(), "n": 1, "s": None}, schema={"x": pl.Float32, "n": pl.UInt8, "s": pl.String}
{"a": g["j"], "b": [1] * len(g)}, schema_overrides={"a": pl.Float64, "b": float}; schema={"a": pl.Int8, "at": pl.Datetime("ms")}
{name: g[name].mean() for name in ("r", "n")}; [g["x"], pl.Series("twice", [2 * v for v in g["n"]])]; g.select("x", "s").to_dict()
[(v, s, None) for v, s in zip(g["n"], g["s"]) if v % 3], schema=["v", "s", "none"], orient="row"; [g.select("r", "day").row(0)], orient="row"
g.select("x", "s", "ts").rows(), schema=g.select("x", "s", "ts").schema, orient="row"; g.select("i", "b", "day").to_dicts()
[[v, 1 if v > 5 else v] for v in g["r"]], schema=[("a", pl.Float32), ("b", None)], orient="row"
[{"r": row["r"], "s": row["s"]} for row in g.iter_rows(named=True) if row["b"]], schema={"s": str, "r": float, "more": pl.Date}
[{"first": g.item(0, "r"), "last": g[-1, "n"], "width": g.width + g.shape[0], "has": "x" in g and "z" not in g.columns}]
{"sum": g.select("r", "n").to_numpy()[0].sum(), "one": g.select(c("r").max()).item(), "is": g.schema["j"] == pl.Int8}
{"name": g.to_series(1).name + (g["y"] * 2).abs().name, "kind": g.row(-1, named=True)["kind"], "pair": len(g.row(0)[14])}"""
WHOLE = """g.remove(c("x") > 1); g.pipe(lambda d, n: d.head(n), n=2); g.hstack([pl.Series("z", g["r"].to_list())])
g.select("x").hstack(g.select("s")); g.select("x", "s", "day").shift(2); g.select("x", "s").null_count()
g.select("x", "f", "j", "s").fill_nan(None); g.select("x", "j").interpolate()
g.select("x", "j", "s", "day").fill_null(0); g.select("x", "j", "s").fill_null(0.5); g.select("x", "s").fill_null("?")
g.select("b", "j").fill_null(True); g.select("x", "s", "day", "b").fill_null(strategy="forward")
g.select("x", "s").fill_null(strategy="backward", limit=1); g.drop_nans("x"); g.select("x", "f", "s").drop_nans()
pl.concat([g.slice(i, 2).with_columns(at=i, top=c("r").max()) for i in range(0, len(g), 3)])
pl.concat([g, g[:1]], how="diagonal", rechunk=True)
pl.concat([pl.DataFrame({"at": [v], "s": str(v)}) for v in g["n"] if v % 3], how="vertical_relaxed")
pl.from_records(g.select("r", "n").rows(), ["a", "b"], orient="row")
pl.DataFrame(g.select("r", "x").to_numpy(), schema=["a", "b"])
pl.from_numpy(g.select("r", "x").to_numpy() * 2, {"a": pl.Float32, "b": float}, orient="row")
pl.DataFrame(g.select("x", "s").to_dicts(), strict=False, infer_schema_length=None)
g.select(g.collect_schema().names()[:2])
pl.DataFrame({"a": pl.int_range(len(g), eager=True), "b": pl.repeat(0.5, len(g), eager=True)})
pl.repeat("a", 2, eager=True).alias("z").to_frame(); pl.DataFrame({"a": pl.arange(1, len(g), eager=True).sum()})
pl.DataFrame({"a": g["r"].sort().search_sorted(g["r"][0]), "b": g["j"].drop_nulls().sort().search_sorted(2), "c": g["j"].drop_nulls().sort().search_sorted(2, "right")})
pl.DataFrame({"a": g["x"].drop_nulls().sort().search_sorted(1)})
pl.DataFrame({"a": g["s"] + "!", "b": "<" + g["s"] + g["s"]})
pl.DataFrame({"a": g["ts"].diff().mean(), "b": g["ts"].diff().median(), "c": g["ts"].diff().sum()})
g.with_columns((c("r") * i).alias(f"r_{i}") for i in range(2))
g.with_columns(**{f"r_{i}": c("r").shift(i) for i in range(1, 3)})"""
SHORTHANDS = """c("r").radians(); c("j").degrees(); c("x").eq_missing(c("y")); c("s").ne_missing(c("s").shift()); c("j").eq_missing(1)
c("b").and_(c("x") > 1, c("j") > 1); c("b").or_(c("x") > 1); pl.all_horizontal(c("x", "y") > 0)
pl.any_horizontal([c("b"), c("j") > 5]); pl.cum_sum("j"); c("r").pipe(lambda e, k: e * k, 2); pl.repeat("a", pl.len())
pl.repeat(c("r").max(), n=2); pl.concat_str(["s", lit("-"), c("j")]); pl.concat_str("s", "kind", "b", separator=", ")
pl.format("<{}:{}>", "s", pl.len()); c("s") + "_" + c("s").first(); pl.concat_str(c("i", "j"))
c("s").replace({"a": "b", "b": None}); c("j").replace({1: 5, 2: 1}); c("s").replace_strict(CODES, default=0)
c("j").replace_strict({1: "one"}, default=lit("more")); c("s").replace_strict(CODES, default=c("r"))
(c("n") % 2).replace_strict({0: 0.5, 1: 2.0}); (c("j") % 2).replace_strict({0: 5, 1: 2}, return_dtype=pl.UInt8)
c("s").replace_strict({"a": 1}, default=None); c("j").replace_strict({1: "one"}, default="s"); c("x").implode()
c("s").implode(); c("j").mode().sort(); c("s").mode().sort().first(); c("s").rle_id(); c("x").rle_id()
(c("j") > 1).rle_id(); c("x").extend_constant(None, 2); c("s").extend_constant("a", 1); c("j").extend_constant(1, 1)
c("x").ewm_mean(half_life=2, min_samples=2); c("j").ewm_mean(com=1.5, ignore_nulls=True, adjust=False)
c("x").ewm_std(span=4); c("x").ewm_var(alpha=0.3, adjust=False, bias=True); c("j").ewm_var(alpha=1, ignore_nulls=True)
c("x").ewm_std(alpha=0.1, adjust=False, min_samples=3); c("x").ewm_mean(span=3); c("x").forward_fill(1)
c("s").backward_fill(limit=2); c("j").fill_null(strategy="forward", limit=0); c("x").fill_null(strategy="mean")
c("j").fill_null(strategy="min"); c("s").fill_null(strategy="max"); c("day").fill_null(strategy="max")
c("s").str.slice(1, 2); c("s").str.slice(-3); c("s").str.slice(-3, 2); c("ts") + pl.duration(minutes="j", days=1)
c("day") - dt.timedelta(days=3); c("day") + pl.duration(days=c("j")); c("day").to_physical(); c("zoned").to_physical()
c("day").cast(pl.Int32); c("ts").cast(float); c("day").cast(pl.Datetime("ms")); c("day").cast(str)
c("zoned").dt.strftime("%d/%m/%Y %H:%M:%S"); c("day").dt.to_string("%Y-%m"); c("ts").dt.truncate("15m")
c("ts").dt.truncate("3d"); c("ts").dt.truncate("7h"); c("zoned").dt.convert_time_zone("Asia/Tokyo").dt.hour()
c("ts").diff().mean(); c("ts").diff().median(); c("ts").diff().sum(); c("ts").dt.convert_time_zone("UTC")"""
OVER = """pl.len().over("s"); c("x").sum().over("b"); c("x").mean().over("s", "b"); c("r").sum().over(c("n") % 2)
c("j").mean().over(["b"]); c("j").sum().over("s"); c("b").mean().over("s"); c("x").max().over("b")
c("x").min().over("y"); c("s").max().over("b"); c("ts").min().over("day"); c("x").cum_sum().over("b")
c("r").cum_sum().over("b"); c("x").shift().over("s"); c("ts").diff().over("b"); c("x").rank("dense").over("b")
c("j").rank("ordinal", descending=True).over("b"); c("s").n_unique().over("b"); c("x").count().over("b")
c("s").last().over("j"); (c("r") - c("r").mean()).over("b"); c("r") / c("r").max().over("s")
pl.int_range(pl.len()).over("s"); c("x").forward_fill().over("b"); c("r").filter(c("j") > 5).sum().over("b")
c("r").filter(c("j") > 5).mean().over("b"); (c("j") > 5).any().over("s")
when(c("b")).then(c("r").min()).otherwise(0).over("s"); c("x").cum_max().over("b"); (c("x") * c("y")).sum().over("b")
(c("j") // c("j").max()).over("b")"""
PARTED = """g.group_by("s", maintain_order=True).agg(c("r").sum(), pl.len(), top=c("j").max())
g.group_by(["b", "day"], maintain_order=True).agg([c("x").mean(), c("s").first()])
g.group_by("x").len().sort("x", "len"); g.filter(c("r") > 7).group_by("b", maintain_order=True).agg(c("i").sum())
g.with_columns(z=c("n") % 2).group_by("z", maintain_order=True).agg(c("r").mean()).with_columns(w=c("r").sum())
pl.concat([part.tail(1) for part in g.partition_by("s")])
pl.concat([part.select("x", z=pl.len()) for part in g.partition_by("b", "j")])
pl.DataFrame([(key[0], len(part)) for key, part in g.group_by("n", maintain_order=True)], orient="row")
g.sample(min(3, len(g)), seed=7); g.sample(seed=0); g.sample(fraction=0.8, seed=2**63, shuffle=True)
g.sample(len(g) // 2, shuffle=False, seed=1); g.sample(5, with_replacement=True, seed=3); g.sample(fraction=1.0, seed=3)
g["s"].sample(fraction=0.5, seed=5).to_frame(); g["r"].sample(2, with_replacement=True, seed=5).to_frame()"""
NESTED = """g.with_columns(g.select(z=c("r") * 2, w="s")); g.select("x", "j", "s", "ts", "f").to_struct("z").to_frame()
pl.DataFrame({"z": [{"a": v, "b": str(n)} for v, n in zip(g["x"], g["n"])]})
g.with_columns(z=pl.Series([{"a": v if v > 1.5 else 1} for v in g["r"]]))
g.with_columns(z=pl.Series([{"a": v, "b": j} for v, j in zip(g["r"], g["j"])], dtype=pl.Struct({"a": pl.Float32, "b": pl.Int16}))).sort("r")
g.select(c("j", "f", "b").implode()); g.select(z=pl.Series([[v % 9, v + 50] for v in g["n"]], dtype=pl.List(pl.UInt8)))
g.select(z=pl.Series([[v] for v in g["r"]], dtype=pl.List(pl.Float32)))"""
OUTSIDE = sources("""(c("r") / c("r").shift(1) - 1).alias("z"); c("x").rolling_mean(3, min_samples=2); c("j").cast(pl.Int32).sum()
when(c("x") > 1).then(1.5).otherwise(c("r")); c("ts").dt.hour().fill_null(0); c("x").rank("dense").std(); -c("r").log() ** 2
~c("s").is_null() & (c("s") != "a"); c("r").ewm_mean(span=3, adjust=False); c("x").diff().abs().cum_sum().round(1); c("s")
c("r").max() - pl.len(); c("r").rolling_std(3); c("r").pct_change().clip(0, 1); when(c("b")).then(lit("a")).otherwise(None)""")
CAPTURED = {"MADE": [eval(source, dict(NAMES)) for source in OUTSIDE], "CODES": {"a": 1, "b": 7}}

FUNCTIONS = [
    *sources(ROWS, WHOLE, PARTED, NESTED),
    *(f"g.select({source})" for source in sources(ARITHMETIC, METHODS, SHORTHANDS, OVER)),
    *(f"g.select(MADE[{index}])" for index in range(len(OUTSIDE))),
    *(f"pl.DataFrame({source})" for source in sources(MAKING)),
    *sources("""g.with_columns(t=c("r").sum()).with_columns(z=c("r") / c("t"), w=c("t") / 3)
    g.with_columns(t=3.0).select(z=c("r") / (c("t") * 1.1)); g.with_columns([c("x").alias("y"), c("y").alias("x")])
    g.select("key", c("r").max(), n=pl.len()); g.with_columns(pl.Series("z", g["r"].to_numpy() * 2), w=g["s"])"""),
]
PARTS = 24  # compiling is what takes the time, so an ordinary run tries only one of them


@pytest.mark.parametrize("part", [0, *(pytest.param(n, marks=sweep) for n in range(1, PARTS))])
def test_frames_agree_with_polars(engine, part):
    tolerance = 1e-12 if engine == "gpu" else 0
    assert_agree(FUNCTIONS[part::PARTS], groups(part), names=CAPTURED, tolerance=tolerance)


def built_step_by_step(g):
    added, summary = [], {"key": g["key"][0]}
    for name in "r", "n":
        added.append((pl.col(name) - pl.col(name).mean()).alias(f"{name}_centred"))
        summary[f"{name}_top"] = g[name].max()
    g = g.with_columns(added)
    summary["centred"] = g["r_centred"][0]
    return pl.DataFrame(summary)


def rows_step_by_step(g):
    rows = []
    for row in g.select("r", "n").iter_rows(named=True):
        row["both"] = row["r"] * row["n"]
        rows.append(row)
    return pl.DataFrame(rows)


def filled_then_wrapped(g):
    out = NAMES["np"].zeros(len(g))
    if len(g) < 3:
        return g.select(z=out)
    out[1:] = g["r"].to_numpy()[:-1]
    wrapped = pl.Series("z", out)
    if len(g) == 5:
        out[0] = 1.0  # the Series sees that
    return wrapped.to_frame()


def test_lists_dicts_and_arrays_that_are_filled_first(engine):
    names = {"built": built_step_by_step, "rows": rows_step_by_step, "filled": filled_then_wrapped}
    assert_agree(["built(g)", "rows(g)", "filled(g)"], groups(), names=names, compiled=0.8)


def test_a_changed_expression_outside_is_seen(engine):
    df, function = pl.DataFrame({"key": [1], "x": [2.0]}), lambda g: g.select(scaled)
    for factor in 2, 3.5:
        scaled = pl.col("x") * factor
        assert df.gpu_udf.map_groups(function, "key").item() == 2 * factor


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("g.sample(1)", "without a `seed`"),
        ("g.select(c('x').std().over('s'))", "`std` for the groups within a frame"),
        ("g.select(c('wide') + 1)", "'wide' of dtype Int128"),
        ("g.select(c('nothing'))", "an expression that Polars refuses"),
        ("g.select(OUTSIDE)", "made outside the function"),
        ("g.select(g['s'][0])", "not a constant"),
        ("g.select(c('x').alias(g['s'][0]))", "not a constant"),
        ("g.select(g['x'].to_numpy())", "an array without a name"),
        ("g['x']", "in place of a DataFrame"),
    ],
)
def test_what_falls_back(source, reason):
    function = eval(f"lambda g: {source}", NAMES | {"OUTSIDE": pl.col("x").is_in([1.0])})
    assert reason in repr(gu.explain(function, groups().schema))


@sweep
def test_builds_for_a_gpu(toolkit):
    function = choosing(FUNCTIONS[::25], CAPTURED)
    assert gu.compile(function, groups().with_columns(k=0).schema, arch="sm_90").cubin
