"""Captured objects whose attributes the function sets before it reads them."""

import functools

import polars as pl
import pytest

from tests.compiler.translating import refusal
from tests.helpers import check


class Stop(BaseException):
    pass


class Parser:
    base = 10

    def __init__(self):
        self.text, self.at, self.parts = "left over", 3, []

    def peek(self):
        if self.at >= len(self.text):
            raise Stop
        return self.text[self.at]

    def term(self):
        self.at += 1
        if self.text[self.at - 1] != "(":
            return int(self.text[self.at - 1], self.base)
        total = 0
        while self.peek() != ")":
            total += self.term()
        self.at += 1
        self.parts.append(total)
        return 2 * total

    def parse(self, text):
        self.text, self.at, self.parts = text, 0, []
        try:
            return self.term() + len(self.parts)
        except Stop:
            return -1


class Slotted:
    __slots__ = ("_size",)

    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = abs(value)


def test_each_row_has_its_own_copy(engine):
    parser, box = Parser(), Slotted()
    same = [parser]

    def f(text):
        box.size = sum(parser.parse(word) for word in text.split())
        parser.parse("(1)")
        return box.size * 100 + same[0].at

    texts = ["7", "(12) (1(23)4)", "(1", "", "((((9))))"] * 500
    check(f, texts, engine=engine)
    parser.at = 55
    pl.Series(texts).gpu_udf.map(f, engine=engine)
    assert parser.at == 55


def test_a_row_that_runs_again_starts_afresh():
    parser = Parser()
    check(lambda s, n: parser.parse(s) * n**n % 7, ["(12)", "3"], [2, 90], engine="cpu", reruns=1)


P, TABLE = Parser(), [Parser() for _ in range(30)]
TABLE[3] = P


def counts(n):
    P.at += 1
    return P.at


def sets_on_one_path(n):
    if n:
        P.at = n
    return P.at


def sets_in_a_loop(n):
    for i in range(n):
        P.at = i
    return P.at


def only_sets(n):
    P.at = n
    return n


def reads_through_a_table(n):
    P.at = n
    return P.at + TABLE[n].at


def reads_through_vars(n):
    P.at = n
    return P.at + vars(P)["at"]


@functools.cache
def position():
    return P.at


def reads_through_a_cache(n):
    P.at = n
    return P.at + position()


INDIRECT = reads_through_a_table, reads_through_vars, reads_through_a_cache


@pytest.mark.parametrize(
    "function",
    [counts, sets_on_one_path, sets_in_a_loop, only_sets, *INDIRECT],
)
def test_what_another_row_or_the_user_could_see_is_refused(function):
    assert "did not make" in str(refusal(function))


def test_an_exception_that_is_no_error_ends_the_query():
    def f(n):
        if n:
            raise Stop
        return n

    with pytest.raises(Stop):
        pl.Series([0, 1]).gpu_udf.map(f, engine="cpu", on_error="null")
