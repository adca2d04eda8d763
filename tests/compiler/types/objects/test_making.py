"""What packages do with classes: their own `__new__`, `__dict__` and kinds of dict and module."""

import collections
import math
import types

import polars_gpu_udf as gu
from tests.helpers import check


class Point:
    __slots__ = ("x", "y")

    def __new__(cls, x, y=None):
        if y is None:
            return x if isinstance(x, Point) else None
        self = super().__new__(cls)
        self.x = x
        return self

    def __init__(self, x, y=None):
        self.y = -1 if y is None else y


class Tile(collections.namedtuple("Tile", "x zoom")):
    def __new__(cls, x, zoom=2):
        return super().__new__(cls, x % 2**zoom, zoom)


def test_a_class_has_its_own_new(engine):
    def makes(n):
        first = Point(n, 2)
        again = Point(first) if n % 2 else Point(n)
        return first.x, first.y, again is first, again is None, *Tile(n), Tile(n, zoom=3).x

    check(makes, [1, 6, 13], engine=engine)


NAMES = [*"abcdefghij", "twice"]


class Lazy:
    def __init__(self, text, others):
        self.__dict__["text"] = text
        self.__dict__.update({"size": len(text)})
        self.__dict__.update(others)

    def __setattr__(self, name, value):
        self.__dict__[name] = value * 2

    def __getattr__(self, name):
        return getattr(self.text, name)


class Invalid(UnicodeError):
    def __init__(self, count):
        super().__init__("invalid")
        self.count = count

    def __bool__(self):
        return self.count > 1


def test_the_dict_of_an_instance(engine):
    def uses(text):
        lazy = Lazy(text, dict.fromkeys(text.split(), 7))
        for name in NAMES:
            setattr(lazy, name, 4)
        held = lazy.__dict__
        try:
            raise Invalid(lazy.size)
        except Invalid as error:
            facts = bool(error), "twice" in held, held.get("none", 0), hasattr(text, "read")
        return (
            f"{lazy.size} {held['twice']} {lazy.upper()} {facts} {lazy.__init__ is lazy.__init__}"
        )

    check(uses, ["a", "a b", "size"], engine=engine, reruns=1)


class Folded(dict):
    def __contains__(self, key):
        return dict.__contains__(self, key.lower())

    def describe(self, key):
        return f"{self.get(key, len(self))}"


class Defaulting(dict):
    def __missing__(self, key):
        return key


class Proxy(types.ModuleType):
    def __getattr__(self, name):
        return getattr(math, name)


def test_captured_subclasses_of_dict_and_of_module(engine):
    folded, many, proxy = Folded(a=1, b=2), [Folded(a=n) for n in range(40)], Proxy("proxy")

    def reads(key):
        own = key in folded, folded.describe(key), folded["b"], sorted(folded)
        return f"{own} {many[len(key) * 7]['a']} {many[len(key)].get(key)} {proxy.floor(2.5)}"

    check(reads, ["a", "B", "other"], engine=engine)
    folded["other"] = 5
    check(reads, ["other"], engine=engine)
    defaulting = Defaulting(a="b")
    assert not gu.explain(lambda key: defaulting[key], str).compiles
