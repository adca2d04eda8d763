"""`calendar`, against CPython."""

import calendar
import itertools

import pytest

from tests.comparisons.tables import check_all
from tests.helpers import compare_everywhere
from tests.samples.domains import cases

NAMES = {"calendar": calendar, "DAYS": [calendar.day_name, calendar.day_abbr] * 6}
OPERATIONS = {
    "k": ["calendar.month_name[a] + calendar.month_abbr[a]", "DAYS[a % 12][a]"],
    "s": ["list(calendar.month_abbr).index(a) if a in calendar.month_abbr else None"],
}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, NAMES)


def test_months_and_years(engine):
    sources = [
        *("calendar.monthrange(a, b)[1] + calendar.weekday(a, b, 1)", "calendar.isleap(a)"),
        *("calendar.leapdays(2000, a)", "calendar.timegm((a, b, 3, 4, 5, 6))"),
        "calendar.monthcalendar(a, b)",
    ]
    check_all(sources, NAMES, *map(list, zip(*itertools.product((1900, 2023, 2024), range(1, 13)))))
