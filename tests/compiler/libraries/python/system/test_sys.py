import inspect
import sys
import typing

import polars as pl

import polars_gpu_udf as gu
from tests.helpers import check


def name_of_error():
    return sys.exc_info()[0].__name__


def test_the_exception_in_hand_and_the_interpreter(engine):
    def describe(text):
        def inner(parts: list[str] | None, size: typing.Optional[int] = 1) -> tuple[str, ...]:  # noqa: UP045
            return parts[size]

        try:
            return str(10 // int(inner(text.split())))
        except (ArithmeticError, IndexError):
            try:
                raise KeyError(text)
            except KeyError:
                first = sys.exception().args[0]
            version = f"{sys.version_info} {sys.version_info[:2] >= (3, 11)}"
            names = inspect.getfullargspec(gu.explain).kwonlyargs[0]
            return f"{name_of_error()} {first} {version} {names} {sys.getfilesystemencoding()}"

    check(describe, ["a 5", "a 0", "a"], engine=engine)


def test_outside_a_handler_only_the_interpreter_knows_the_exception():
    series = pl.Series([0, 1])
    try:
        raise KeyError
    except KeyError:
        assert series.gpu_udf.map(lambda n: name_of_error() if n else "")[1] == "KeyError"


def test_a_generic_type_is_only_for_annotations():
    assert not gu.explain(lambda n: isinstance(n, typing.Optional[int]), int).compiles  # noqa: UP045
    assert not gu.explain(lambda n: str(list[int]), int).compiles
