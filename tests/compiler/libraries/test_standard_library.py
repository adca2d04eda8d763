"""`itertools`, `Counter` and other helpers of the standard library, against CPython."""

import calendar
import collections
import itertools
import operator
import statistics
import string

import polars as pl
import pytest
from hypothesis import strategies as st

from tests.helpers import check, compare_everywhere

LISTS = [[], [0], [3, 1, 1, 2], [2, 2, 0, 0, 2], [1, None, None], [2**63 - 1, 1]]
FLOATS = [[], [-0.0], [0.1, 0.2, 0.3], [1e308, 1e308], [1.0, float("nan"), 0.0], [0.0, -0.0]]
DOMAINS = {
    "l": (pl.List(pl.Int64), LISTS, st.lists(st.integers(-2, 3), max_size=8)),
    "f": (pl.List(pl.Float64), FLOATS, st.lists(st.floats(-1e6, 1e6), max_size=8)),
    "k": (pl.Int64, [0, 1, 2, -1, 5, 12, 13, -14], st.integers(-3, 9)),
    "s": (pl.String, ["", "a", "aab  Éé b", "May"], st.text("abé ", max_size=12)),
}
OPERATIONS = {
    "l": [
        *("list(accumulate(a))", "list(accumulate(a, max, initial=1))"),
        "list(starmap(operator.sub, pairwise(a)))",
        "(list(takewhile(bool, a)), list(dropwhile(lambda v: 6 // v > 2, a)))",
        "[(key, len(list(group))) for key, group in groupby(a)]",
        "[sum(group) for _, group in groupby(a, lambda v: 6 // v > 0)]",
        "next((key for key, _ in groupby(6 // v for v in a)), None)",
        *("list(combinations(a, 2))", "sum(x * y - z for x, y, z in combinations(a, 3))"),
        "list(chain.from_iterable([v] * (v % 3) for v in a))",
        *("list(dict.fromkeys(a))", "Counter(a).most_common()", "Counter(a)[2] + len(Counter(a))"),
        "statistics.median(a or [0])",
        "sorted(enumerate(a), key=operator.itemgetter(1, 0))",
    ],
    "f": ["statistics.fmean(a or [0.0])", "statistics.median(a or [0.0])", "len(Counter(a))"],
    "k": ["calendar.month_name[a] + calendar.month_abbr[a]", "DAYS[a % 12][a]"],
    "s": [
        *("string.capwords(a)", "Counter(a).total()", "TALLY.copy()[a]"),
        "list(calendar.month_abbr).index(a) if a in calendar.month_abbr else None",
    ],
    "lk": ["list(islice((6 // v for v in a), b))", "Counter(a).most_common(b)"],
    "lkk": ["list(islice((6 // v for v in a), b, c))", "list(islice(a, b, None, c))"],
    "ll": ["list(zip_longest(a, b))", "[x * y for x, y in zip_longest(a, b, fillvalue=1)]"],
    "ls": ["[f'{v}{c}' for v, c in product(a, b)]"],
}
CASES = [(source, letters) for letters, sources in OPERATIONS.items() for source in sources]
NAMES = {module.__name__: module for module in (calendar, operator, statistics, string)}
NAMES |= {name: value for name, value in vars(itertools).items() if not name.startswith("_")}
NAMES |= {"DAYS": [calendar.day_name, calendar.day_abbr] * 6}
NAMES |= {"Counter": collections.Counter, "TALLY": collections.Counter("aab")}


@pytest.mark.parametrize(("source", "letters"), CASES)
def test_agrees_with_cpython(source, letters, engine):
    compare_everywhere(source, [DOMAINS[letter] for letter in letters], NAMES)


def test_a_counter_is_changed_as_a_counter(engine):
    def tally(text):
        counts = collections.Counter()
        counts.update({"a": 2})
        counts.update(text)
        counts.update(counts.copy())
        counts["z"] += 1
        del counts["b"]
        return [f"{key}{count}" for key, count in counts.most_common(3)]

    check(tally, ["", "abba", "ccc"])


def test_a_name_that_held_a_group_can_be_used_again(engine):
    def runs(text):
        count = 0
        for _, _ in itertools.groupby(text):
            count += 1
        return [count for _ in text]

    check(runs, ["", "aab"])


def test_getters(engine):
    days = pl.date_range(pl.date(2024, 2, 28), pl.date(2024, 3, 1), eager=True)
    check(operator.attrgetter("month", "day"), days)
    check(operator.itemgetter(-1), ["ab", "é"])
    for part in ("year", "day"):
        check(lambda day: getattr(day, part), days)  # noqa: B023
