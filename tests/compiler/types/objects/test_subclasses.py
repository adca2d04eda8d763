"""Classes that build on a container, make their own instances, or serve a built-in's protocol."""

import functools
import types
from fractions import Fraction

import pytest

import polars_gpu_udf as gu
from tests.helpers import check


class Readings(list):
    def __init__(self, *args):
        super().__init__(*args)
        self.rejected = 0

    def append(self, value):
        if value < 0:
            self.rejected += 1
        else:
            super().append(value)

    @property
    def last(self):
        return self[-1] if self else None


class Settings(dict):
    def __setitem__(self, key, value):
        super().__setitem__(key.lower(), value)

    def flag(self, name):
        return self.get(name) == "on"


def test_a_subclass_of_list(engine):
    def summary(values):
        readings = Readings([7])
        for value in values:
            readings.append(value)
        readings.extend([-1])  # which goes round `append`
        readings += [len(readings)]
        first, *rest = readings
        facts = readings.rejected, readings.last, first + len(rest), sorted(readings), 3 in readings
        return *facts, readings == [7, -1, 2], type(readings).__name__, f"{readings} {readings[1:]}"

    check(summary, [[], [3, -2, 5], [-1]])


def test_a_subclass_of_dict():
    defaults = Settings(cache="on")

    def settings(text):
        found = Settings(defaults.items(), Mode="kept")
        for pair in text.split():
            name, value = pair.split("=")
            found[name] = value
        return (
            found.flag("trace"),
            defaults.flag(text),
            list(found),
            dict(found.items()).get("x"),
        )

    check(settings, ["TRACE=on x=1", "", "Cache=off"], engine="cpu")
    defaults[""] = "on"
    check(settings, [""], engine="cpu")


def test_a_dict_whose_keys_serve_as_attributes():
    class Dotted(dict):
        def __getattr__(self, name):
            return self.get(name, 0)

    rates = Dotted(tax=3, items=5)
    total = lambda n: n * rates.tax + rates.fee + len(rates.items())
    check(total, [1, 2], engine="cpu")
    rates["fee"], rates.tax = 10, 7
    check(total, [1, 2], engine="cpu")


def test_asking_whether_a_value_can_be_a_key():
    def are_same(*values):
        try:
            return len(set(values))
        except TypeError:
            return -1

    check(lambda s: are_same(s, "a") * 10 + are_same(s, s.split()), ["a", "b c"], engine="cpu")


@pytest.mark.parametrize("name", ["__iter__", "__getitem__", "__missing__", "__len__"])
def test_a_subclass_that_reads_otherwise_falls_back(name):
    odd = type("Odd", (dict,), {name: lambda *args: 1})
    assert not gu.explain(lambda s: odd(a=2).get(s), str).compiles


@functools.total_ordering
class Money:
    def __new__(cls, cents):
        if cents < 0:
            return None
        made = super().__new__(cls)
        made.sign = "$"
        return made

    def __init__(self, cents):
        self.cents = cents

    def __lt__(self, other):
        return self.cents < other.cents

    def __eq__(self, other):
        return self.cents == other.cents

    def __int__(self):
        return self.cents // 100

    def __float__(self):
        return self.cents / 100


class Countdown:
    def __init__(self, start):
        self.left = start

    def __iter__(self):
        return self

    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left


def test_new_ordering_and_conversions():
    def price(cents):
        if (money := Money(cents)) is None:
            return None
        label = types.SimpleNamespace(sign=money.sign)
        label.amount = float(money)
        return label.sign, label.amount, int(money), money >= Money(250), money <= Money(250)

    check(price, [-1, 0, 250, 999], engine="cpu")


def test_an_iterator_of_ones_own():
    def steps(n):
        counter = Countdown(n)
        first = next(iter(counter), -1)
        for step in counter:
            if step % 4 == 0:
                break
        return first, counter.left, list(counter), sum(Countdown(n))

    check(steps, [0, 1, 7, 12], engine="cpu")


def test_fractions():
    def cups(text, x):
        total = Fraction(0)
        for part in text.split():
            total += Fraction(part)
        return float(total), str(total), total > 1, x.as_integer_ratio()

    check(cups, ["1 1/2", "3/9", "0.25 -2"], [0.333, 2.5, -0.1], engine="cpu")
