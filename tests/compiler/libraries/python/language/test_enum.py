"""Looking members up: by `_missing_`, among very many, and as combinations of flags."""

import enum
from http import HTTPStatus

import pytest

from tests.comparisons.tables import assert_builds, check_all
from tests.compiler.translating import refusal
from tests.helpers import check, run, sweep


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"

    @classmethod
    def _missing_(cls, value):
        if value == "?":
            raise KeyError(value)
        return next((member for member in cls if member.value == value.lower()), None)


class Noisy(enum.Enum):
    ONE = 1

    @classmethod
    def _missing_(cls, value):
        print(value)
        return cls.ONE


class Several(enum.Enum):
    ONE = 1


Several._value2member_map_[2] = Several.ONE
Mode = enum.IntFlag("Mode", {"R": 4, "W": 2, "X": 1, "RW": 6})
Strict = enum.Flag("Strict", {"A": 1, "C": 4})
Wide = enum.IntFlag("Wide", list("ABCDEFGHIJ"))
NAMES = {name: globals()[name] for name in ("Colour", "HTTPStatus", "Mode", "Strict", "Wide")}
FLAGS = [
    "(Mode.W in Mode(a), Mode.RW in Mode(a), Mode(a).name, len(Mode(a)), Mode(a) is Mode.RW)",
    "((Mode(a) | Mode.X).value, bool(Mode(a) & Mode.RW), (Mode(a) ^ 2) + 1, Mode(a) == 3)",
    "Strict.C in Strict(a & 5)",
    "([flag.name for flag in Wide if a * 99 & flag], (a & (Wide.A | Wide.C)).value)",
]
STATUSES = ["(HTTPStatus(a).phrase, HTTPStatus(a).name, HTTPStatus(a).value)"]


def test_a_hook_for_missing_values(engine):
    values = ["red", "RED", "Blue", "green", "?", ""]
    check_all(["Colour(a).name"], NAMES, values, errors=("ValueError", "KeyError"))


@pytest.mark.parametrize("cls", [Noisy, Several])
def test_other_ways_to_a_member_cost_only_their_rows(cls, engine):
    check(lambda n: cls(n).name, [1, 2, 1], reruns=1)


def test_flags(engine):
    check_all(FLAGS, NAMES, range(8))
    check(lambda n: Mode(n).value, [1, 8, -1, 7], reruns=2)
    assert "combinations" in str(refusal(lambda n: Wide.A in Wide(n)))


def test_many_members(engine):
    check_all(STATUSES, NAMES, range(90, 620))
    check(lambda n: [s.phrase for s in [HTTPStatus(n + k) for k in range(n % 3)]], [200, 400])


def test_one_among_many_is_a_member_like_any_other():
    names = {HTTPStatus.OK: "fine", HTTPStatus.GONE: "gone"}

    def describe(n):
        status = HTTPStatus(n)
        same = status is HTTPStatus.OK, status == HTTPStatus.GONE, HTTPStatus[status.name] is status
        return f"{same} {status + 1} {names.get(status)} {status in names}"

    check(describe, [200, 404, 410], engine="cpu")
    assert run(lambda n: HTTPStatus(n), [200, 404], engine="cpu").to_list() == [200, 404]


@sweep
def test_they_build(toolkit):
    assert_builds(lambda n: (HTTPStatus(n).phrase, Mode.W in Mode(n), Colour(str(n)).name), int)


def test_members_in_reverse():
    late = enum.IntEnum("Late", {"NO": 0, "NEVER": 0, "SOME": 10, "VERY": 30})
    worst = lambda n: next((m for m in reversed(late) if n >= m.value), late.NO).name
    check(worst, [-1, 0, 15, 99], engine="cpu")
