"""`csv` on seeded input, against CPython."""

import csv
import random

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import sweep

RNG = random.Random(0)
NAMES = {"csv": csv}


def test_reading_a_line(engine):
    lines = [*texts(RNG, ['"', '""', ",", ",", ";", " ", "a", "é", '"a,b"', "'"], 600), "a,b\r\n"]
    for dialect in "", ", skipinitialspace=True", ", delimiter=';', quotechar=\"'\"":
        check_all([f"list(csv.reader([a]{dialect}))"], NAMES, lines, share=0.25)


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: next(csv.reader([text])))
