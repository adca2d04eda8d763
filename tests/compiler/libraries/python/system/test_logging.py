"""Messages that are disabled, and the names of functions that decorators log."""

import functools
import logging
import math
import os

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds
from tests.compiler.translating import refusal, translate
from tests.helpers import check, run

LOG = logging.getLogger(__name__)


def compiles(function):
    return gu.explain(function, int, return_dtype=pl.Int64).compiles


def safely(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        try:
            return function(*args, **keywords)
        except Exception:
            LOG.exception("failed in %s", function.__name__)
            return None

    return wrapper


def chatty(n):
    LOG.debug("got %s", 10 // n, extra={"n": n})
    LOG.log(5, "twice")
    logging.getLogger(__name__).info(f"{n}")
    if LOG.isEnabledFor(logging.INFO):
        print(n)
    return n * 2


def test_a_decorator_logs_only_the_rows_that_fail(engine, caplog):
    @safely
    def tenth(n):
        LOG.debug("dividing by %s", n)
        return 10 // n

    before = gu.stats()
    assert run(tenth, [1, 0, 5]).to_list() == [10, None, 2]
    assert (gu.stats() - before).rows_python == 1
    assert caplog.messages == ["failed in tenth"]


class Rule:
    def applies(self, n):
        """Always."""


def test_the_names_of_functions(engine):
    def helper():
        """Helps."""

    functions = helper, math.sqrt, len, str.upper, Rule().applies, functools.cache(helper)

    def names(n):
        def nested():
            pass

        found = [f.__name__ + f.__qualname__ for f in (*functions, nested, Rule().applies)]
        return [*found, helper.__doc__, helper.__module__][n]

    check(names, range(10))
    helper.__name__ = "renamed"
    check(names, range(10))
    assert "__name__" in str(refusal(lambda n: functools.partial(abs, n).__name__))


def test_a_level_is_looked_at_for_each_query(engine, caplog):
    assert run(chatty, [1, 0], on_error="null").to_list() == [2, None]
    assert not translate(chatty).interpreted
    with caplog.at_level(logging.DEBUG, __name__), pytest.warns(gu.FallbackWarning):
        run(chatty, [1], engine="auto")
    assert caplog.messages == ["got 10", "1"]
    assert compiles(chatty)


@pytest.mark.parametrize("owner", [LOG, logging.Logger])
@pytest.mark.parametrize("name", ["debug", "isEnabledFor", "getEffectiveLevel"])
def test_a_patched_logger_is_not_taken_to_be_silent(owner, name, monkeypatch):
    assert compiles(chatty)
    with monkeypatch.context() as patch:
        if owner is LOG:
            patch.setitem(vars(LOG), name, lambda *args, **keywords: print(args))
        else:
            patch.setattr(owner, name, lambda *args, **keywords: print(args))
        assert not compiles(chatty)


def test_nor_is_a_subclass_or_a_root_that_would_get_a_handler(monkeypatch):
    class Loud(logging.Logger):
        def isEnabledFor(self, level):
            return True

    def uses_the_root(n):
        logging.debug("got %s", n)
        return n

    loud = Loud("loud", logging.ERROR)
    assert not compiles(lambda n: loud.debug("got") or n)
    monkeypatch.setattr(logging.root, "handlers", [logging.NullHandler()])
    assert compiles(uses_the_root)
    logging.root.handlers.clear()
    assert not compiles(uses_the_root)


@pytest.mark.parametrize(
    ("branch", "is_harmless"),
    [
        ("LOG.warning('x')", True),
        ("warn('x')", True),
        ("logging.error('x')", True),
        ("LOG.setLevel(10)", False),
        ("LOG.parent.setLevel(10)", False),
        ("LOG.level = 10", False),
        ("logging.disable(0)", False),
    ],
)
def test_a_branch_may_log_but_not_change_a_level(branch, is_harmless):
    names = {"LOG": LOG, "warn": LOG.warning, "logging": logging}
    exec(f"def f(n):\n LOG.debug('x')\n if n < 0:\n  {branch}\n return n + 1", names)
    assert compiles(names["f"]) == is_harmless


def test_they_build(toolkit):
    assert_builds(safely(lambda n: os.getenv("A_SETTING", "") * chatty(n)), pl.Int64)
