"""Dicts whose fields are replaced, added, removed and spread."""

import datetime as dt
import random
import re

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check

ROWS = [
    {"a": 1, "b": "2", "c": 1.5},
    {"a": None, "b": "30", "c": 2.5},
    {"a": -4, "b": "5", "c": None},
]
DAY = re.compile(r"(?P<year>\d+)-(?P<month>\d+)(-(?P<day>\d+))?")


def test_a_row_has_the_fields_and_types_that_it_is_left_with(engine):
    def to_number(record, name):
        record[name] = int(record[name])

    def tidy(row):
        alias = row
        to_number(alias, "b")
        row["size"] = row.pop("c") or 0.0
        row.update(a=str(row["a"]), spare=1)
        row.setdefault("a", 5)
        row.setdefault("tag", row.pop("missing", "none"))
        del alias["spare"]
        return row

    result = check(tidy, ROWS, engine=engine)
    assert result.dtype == pl.Series([tidy(dict(ROWS[0]))]).dtype


def test_a_changed_dict_is_spread_as_keywords():
    def parts(text):
        if found := DAY.fullmatch(text):
            fields = found.groupdict()
            if fields["day"] is None:
                del fields["day"]
            for name, digits in fields.items():
                fields[name] = int(digits)
            return fields
        return None

    def first_day(year, month, day=1):
        return dt.date(year, month, day)

    def names(**fields):
        fields.pop("year")
        return " ".join(fields)

    def described(text):
        fields = parts(text)
        return (
            fields and f"{first_day(**fields)} {names(**fields)} { ({**fields, 'n': len(fields)}) }"
        )

    check(described, ["2020-1-3", "1999-12", "soon"], engine="cpu")


def test_a_change_by_any_other_way_is_seen():
    def mixed(row, key):
        row["b"] = int(row["b"])
        holder, keys = [row, {"b": 0}], row.keys()
        before = row.get(key[:1]) is None
        holder[len(key) - 1]["b"] += 1
        row[key] = 7
        row["late"] = row["b"]
        return f"{before} {list(keys)} {row['b']} {row['late']} {row.get('zz')}"

    check(mixed, ROWS, ["a", "zz", "b"], engine="cpu")


def test_a_view_is_no_dict():
    def inverted(n):
        pairs = {"x": ("a", 0)}
        pairs["y"] = ("b", n)
        return dict(pairs.values())["b"]

    check(inverted, [3], engine="cpu")


def test_each_turn_of_a_loop_has_a_dict_of_its_own():
    def turns(count):
        previous, total = {"n": -1}, {"sum": 0, "text": ""}
        for n in range(count):
            current = {"n": n}
            current["n"] *= 2
            previous["n"] += 100
            total["sum"] += previous["n"] + current["n"]
            total["text"] += str(n)
            previous = current
        return total

    check(turns, [0, 1, 300], engine="cpu")


def test_adding_a_field_while_looping_raises():
    def grow(row):
        row["d"] = 1
        for name in row:
            if row[name] is None:
                row["e"] = 2
        return len(row)

    check(grow, ROWS[:1], engine="cpu")
    with pytest.raises(RuntimeError, match="changed size"):
        pl.Series(ROWS).gpu_udf.map(grow, engine="cpu")


def _statements(rng, depth):
    for _ in range(rng.randint(1, 3) + 3 * (depth == 0)):
        owner, key = rng.choice("dde"), repr(rng.choice("pqrs"))
        if depth < 2 and rng.random() < 0.3:
            yield rng.choice([f"if n >> {rng.randrange(4)} & 1:", "for _ in range(n % 3):"])
            yield from (f"    {line}" for line in _statements(rng, depth + 1))
            continue
        yield rng.choice(
            [
                *[f"{owner}[{key}] = {rng.choice(['n', '1', 'str(n)', 'None'])}"] * 4,
                f"out += str({owner}.pop({key}, 0))",
                f"out += str({owner}.setdefault({key}, n))",
                f"out += str({owner}.get({key})) + str({key} in {owner}) + str(len({owner}))",
                f"out += ''.join({owner})",
                rng.choice([f"{owner}['pq'[n & 1]] = 2", "e = d", "e = dict(d)", "e = {'q': n}"]),
            ]
        )


def test_random_changes(request):
    for seed in range(request.config.getoption("--programs") // 15):
        lines = ["d, e, out = {'p': n, 'q': 'x'}, {}, ''", *_statements(random.Random(seed), 0)]
        lines.append("return out + str(list(d)) + str([e.get(k) for k in 'pqrs'])")
        source, names = "\n    ".join(["def changes(n):", *lines]), {}
        print(source)
        exec(source, names)
        check(names["changes"], range(16), engine="cpu")


def test_one_field_of_a_wide_struct():
    wide = pl.Struct({f"f{index}": pl.Float64 for index in range(4000)})
    assert gu.explain(lambda row: row["f7"] + 1, wide).compiles


def test_semver():
    semver = pytest.importorskip("semver")

    def next_minor(tag):
        try:
            return str(semver.Version.parse(tag).bump_minor())
        except ValueError:
            return None

    check(next_minor, ["1.2.3", "2.0.0-rc.1", "10.4.0+build.7", "1.0", "latest"], engine="cpu")
