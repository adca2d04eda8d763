"""Ordinary changes to what a function captures compile nothing, and no answer is stale."""

import dataclasses
import datetime as dt
import json
from collections import Counter, namedtuple
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.cache import translating
from tests.helpers import check, output_of, run

DAYS = [dt.date(2024, 1, day) for day in range(1, 6)]


@pytest.fixture(autouse=True)
def _fresh(cold, engine):
    pass


def test_a_table_that_grows_or_shrinks():
    for size in 5000, 5001, 3, 70_000:
        table, other = {f"k{i}": i for i in range(size)}, {"é" * size, "k2"}
        check(lambda k: f"{table.get(k, 0)}!{k in other}?", ["k5000", "k2", "ééé"])  # noqa: B023
    assert gu.stats().compiles == 1


def test_a_short_list_that_grows():
    for size in range(1, 12):
        wanted = [str(n) for n in range(size)]
        check(lambda s: s in wanted, ["0", "3", "10"])  # noqa: B023
    assert gu.stats().compiles <= 3  # its items, a list, and from nine on a hashed one


def test_an_array_that_grows():
    for size in range(300, 304):
        edges = np.arange(size) * 0.5
        check(lambda x: np.searchsorted(edges, x) + (edges > x).sum() + edges.size, [3.2, 150.2])  # noqa: B023
    assert gu.stats().compiles == 2


def test_scalars_that_keep_changing():
    for count, today in enumerate(DAYS):
        factor, label, noon = 7 - 3 * count, "é" * count, dt.datetime.combine(today, dt.time(12))
        check(lambda d: f"{(today - d).days * factor}{label}{noon.day}", DAYS)  # noqa: B023
    assert gu.stats().compiles == 2


def test_a_scalar_that_must_be_known_leaves_the_others_free():
    for count, part in enumerate(["year", "day", "day", "day"]):
        check(lambda d: getattr(d, part) + count, DAYS)  # noqa: B023
    assert gu.stats().compiles == 2


def test_neither_the_dtype_nor_the_kernels_reach_depends_on_what_came_before():
    for mode, dtype in (0, pl.Int64), (1, pl.Float64), (0, pl.Int64):
        assert check(lambda n: n / 2 if mode else n, [1, 2]).dtype == dtype  # noqa: B023
    for bits in 8, 16, 64:
        check(lambda n: (n * n * n & (1 << bits) - 1) % 1000, [2**40 + 3])  # noqa: B023


def test_a_daily_job_compiles_twice_in_all(engine):
    job = f"""
        import datetime, sys
        today = datetime.date(2024, 1, int(sys.argv[1]))
        days = pl.Series([datetime.date(2024, 1, 1)])
        age = days.gpu_udf.map(lambda d: (today - d).days, engine={engine!r})
        print(age[0], gu.stats().compiles)
    """
    assert [output_of(job, day) for day in "123"] == ["0 1", "1 1", "2 0"]


def test_a_table_as_an_argument():
    for size in 1000, 3000:
        table = {f"k{i}": i for i in range(size)}
        query = gu.map(lambda k, prices: prices.get(k, -1), "k", table)
        table["k1"] = 0  # too late, as for any literal
        got = pl.DataFrame({"k": ["k1", "k2000"]}).select(query)["k"]
        assert got.to_list() == [1, 2000 if size > 2000 else -1]
    assert (gu.stats().compiles, gu.stats().rows_python) == (1, 0)


@pytest.mark.parametrize(
    ("function", "make"),
    [
        (lambda n, table: table[str(n)]["a"], lambda size: {str(i): {"a": i} for i in range(size)}),
        (lambda n, t: t.get(str(n))[-1], lambda size: {str(i): [0, i] for i in range(size)}),
        (lambda n, table: table.get(n, "?"), lambda size: {i: str(i) for i in range(size - 30)}),
        (lambda n, table: n in table, lambda size: set(range(size - 30))),
    ],
)
def test_other_tables_as_arguments(function, make):
    for size in 1000, 32, 3000:
        table = make(size)
        got = pl.DataFrame({"n": [1, 20]}).select(gu.map(function, "n", table))["n"]
        assert got.to_list() == [function(1, table), function(20, table)]
    assert (gu.stats().compiles, gu.stats().rows_python) == (1, 0)


def test_no_row_sees_what_another_did_to_a_literal():
    def record(n, table):
        table["1"].append(n)
        return len(table["1"])

    table = {str(i): [0] for i in range(20)}
    with gu.Config(engine="auto"), pytest.warns(gu.FallbackWarning):
        got = pl.DataFrame({"n": [5, 6]}).select(gu.map(record, "n", table, return_dtype=int))
    assert (got["n"].to_list(), table["1"]) == ([2, 2], [0])


def test_what_has_no_literal_is_passed_as_it_is():
    frame, members, token = pl.DataFrame({"n": [1, 2]}), set(range(16)), object()
    members -= set(range(16)) - {1, 8}  # a copy would have another order
    assert frame.select(gu.map(lambda n, t: t[n], "n", Counter([1, 1])))["n"].to_list() == [2, 0]
    assert frame.select(gu.map(lambda n, t: list(t), "n", members))[0, 0].to_list() == [1, 8]
    same = gu.map(lambda n, t: t[n] is token, "n", {1: token, 2: 0}, engine="python")
    assert frame.select(same)["n"].to_list() == [True, False]


@pytest.mark.parametrize("cls", [np.int64, np.uint8, np.uint64, lambda n: Decimal(n) / 100])
def test_numbers_of_libraries_that_keep_changing(cls):
    for number in 7, 9, 31, 3:
        rate = cls(number)
        check(lambda n: n * rate + 5, [0, 3, 8])  # noqa: B023
    assert gu.stats().compiles == 2


def test_prefixes_that_grow():
    for size in range(1, 12):
        prefixes = tuple(f"{n}-" for n in range(size))
        check(lambda s: s.startswith(prefixes), ["0-a", "3-", "10-b", ""])  # noqa: B023
    assert gu.stats().compiles == 2


def test_compile_and_explain_take_the_annotation_as_a_query_does():
    def identity(text) -> int:
        return json.loads(text)["id"]

    assert gu.explain(identity, str).compiles
    assert gu.compile(identity, str).return_dtype == pl.Int64
    assert pl.DataFrame({"j": ['{"id": 7}']}).select(gu.map(identity, "j")).item() == 7
    assert gu.stats().compiles == 1


Pair = namedtuple("Pair", "left right")


@dataclasses.dataclass
class Box:
    content: float


def test_every_change_inside_a_table_is_seen(monkeypatch):
    table = {i: Pair([i, 0.0], Counter(a=Box(0.0))) for i in range(20)}
    translations, translate = [], translating.translate
    monkeypatch.setattr(
        translating, "translate", lambda *a: translations.append(1) or translate(*a)
    )

    def query():
        check(lambda n: str(table[n].left[1]) + str(table[n].left[0]) + labels(n), [3])

    def labels(n):
        return "".join(k + str(v.content) for k, v in table[n].right.items()) + str(
            next(iter(table))
        )

    changes = [
        lambda: table[3].left.__setitem__(1, -0.0),
        lambda: table[3].left.__setitem__(0, 3.0),
        lambda: table[3].left.__setitem__(1, table[2].left.pop()),
        lambda: table[3].right.__setitem__("b", table[3].right.pop("a")),
        lambda: setattr(table[3].right["b"], "content", 2.5),
        lambda: table.__setitem__(0, table.pop(0)),
    ]
    for change in changes:
        query()
        change()
    query()
    before = len(translations)
    table.update({key: Pair(list(pair.left), pair.right) for key, pair in table.items()})
    query()
    assert len(translations) == before


def test_a_table_past_the_limit_is_refused_before_it_is_built():
    table = ["x" * 10**8] * 10_000  # a terabyte
    with pytest.raises(gu.CompileError, match="256 MiB"):
        run(lambda i: len(table[i]), [1])
