"""Where a constant is needed, a row may choose among several, and a function may work one out."""

import datetime as dt
import random
import re
from zoneinfo import ZoneInfo

import pytest

from tests.comparisons.tables import check_all, texts

PHRASES = [
    f"x {text} z" for text in texts(random.Random(0), ["a ", "ab ", "a.b ", "é ", "b"], 60, most=6)
]
NAMES = {"dt": dt, "re": re, "ZoneInfo": ZoneInfo}
NAMES["ABBREVIATIONS"] = {"a": "1", "a.b": "2", "ab": "3"}
NAMES["PATTERNS"] = {"a": r"\w\b", "é": "[^a]", "b": "b|x"}
CHOSEN = [
    "re.findall('a.' if len(a) % 2 else 'b+', a)",
    "('{}!' if 'b' in a else '{:>20}').format(a)",
    "re.sub(PATTERNS.get(a[2], ' '), '#', a)",
    "dt.date(2024, 1, 2).strftime(['%d', '%m/%y'][len(a) % 2])",
    "dt.datetime.fromtimestamp(0, ZoneInfo('Asia/Tokyo' if 'é' in a else 'UTC')).hour",
]
WORKED_OUT = [
    "a.translate(str.maketrans({'a': 'xx', 98: None, a[-3]: 65}))",
    "re.sub('|'.join(sorted(ABBREVIATIONS, key=len, reverse=True)), '#', a)",
    "re.findall('|'.join([re.escape(key) for key in ABBREVIATIONS.keys()]), a)",
    "sorted(['b', a], key=len) + sorted('ba') + list(a[:2])",
]


@pytest.mark.parametrize("sources", [CHOSEN, WORKED_OUT], ids=["chosen", "worked out"])
def test_agrees_with_cpython(sources, engine):
    check_all(sources, NAMES, PHRASES, errors=())
