"""`operator`, against CPython."""

import operator

import polars as pl
import pytest

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check, compare_everywhere
from tests.samples.domains import cases

OPERATIONS = {"l": ["sorted(enumerate(a), key=operator.itemgetter(1, 0))"]}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, {"operator": operator})


def test_getters(engine):
    days = pl.date_range(pl.date(2024, 2, 28), pl.date(2024, 3, 1), eager=True)
    check(operator.attrgetter("month", "day"), days)
    check(operator.itemgetter(-1), ["ab", "é"])
    for part in ("year", "day"):
        check(lambda day: getattr(day, part), days)  # noqa: B023


def test_names_are_checked_when_a_getter_is_made(engine):
    check_each(
        "w = operator.attrgetter(n)",
        'w = operator.attrgetter("real", n)',
        "w = operator.methodcaller(n)",
        compiled=True,
    )
