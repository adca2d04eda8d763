"""A function may change the lists and dicts inside its arguments, which are the row's own."""

import itertools
import random

import polars as pl
import pytest

from tests.comparisons.tables import assert_builds
from tests.compiler.translating import refusal
from tests.helpers import assert_rows, run

RNG = random.Random(0)
EVENTS = pl.Series(
    [
        [
            {"v": RNG.choice([0.5, 2.0, -3.0]), "tags": RNG.choice([None, [], [1, 2]])}
            for _ in range(RNG.randrange(6))
        ]
        for _ in range(30)
    ]
)


def doubles(events):
    total = 0.0
    for event in events:
        event["v"] *= 2
        event["total"] = total = total + event["v"]
    return events


def changes_an_alias(events):
    for event in events[1:] + events[-1:]:
        if event["tags"] is not None:
            event["tags"].append(len(event["tags"]))
    return [sum(event["tags"] or []) for event in events]


def changes_what_is_kept(events):
    seen = []
    for a, b in itertools.product(events, events):
        a["v"] += 1
        b["v"] -= 3
        seen.append(a["v"] * b["v"])
    return [*seen, *(event["v"] for event in events)]


@pytest.mark.parametrize(
    ("function", "lists"),
    [
        *((function, "list") for function in (doubles, changes_an_alias, changes_what_is_kept)),
        (changes_what_is_kept, "series"),  # it makes a new dict each time that it gives an item
    ],
)
def test_changes_are_seen_as_in_python(function, lists, engine):
    rows = EVENTS.to_list() if lists == "list" else list(EVENTS)
    want = list(map(function, rows))
    assert_rows(run(function, EVENTS, lists=lists).to_list(), want, EVENTS.to_list())


def test_a_captured_record_with_the_same_keys_is_still_shared():
    table = [{"v": float(n), "tags": [n]} for n in range(300)]

    def changes(events):
        for event in events:
            table[len(events)]["v"] = event["v"]
        return 0

    assert "did not make" in str(refusal(changes, EVENTS.dtype))


def test_it_builds(toolkit):
    assert_builds(doubles, EVENTS.dtype)
