"""A branch that does not compile costs only the rows that reach it, where that is safe."""

import logging
import random
import shlex

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.translating import refusal, translate
from tests.helpers import check, run

LOG = logging.getLogger(__name__)


def parses(text):
    try:
        return int(text)
    except ValueError as error:
        LOG.warning("bad value %r: %s", text, type(error).__name__)
        return None


def test_a_handler_logs_its_rows_in_order(engine, caplog):
    before = gu.stats()
    assert run(parses, ["1", "x", "22", "y"], engine=engine).to_list() == [1, None, 22, None]
    assert (gu.stats() - before).rows_python == 2
    assert [record.args[0] for record in caplog.records] == ["x", "y"]


def test_explain_names_the_branch():
    report = gu.explain(parses, str)
    assert (report.compiles, report.return_dtype) == (True, pl.Int64)
    assert "Logger.warning" in repr(report)
    assert "interpreter" in repr(report)


def test_a_refused_branch_counts_towards_the_dtype(engine, capsys):
    def halves(n):
        if n < 0:
            print(n)
            return 0.5
        return n + 1

    assert run(halves, [1, -1], engine=engine).to_list() == [2.0, 0.5]
    assert capsys.readouterr().out == "-1\n"


def test_an_unknown_result_needs_a_dtype(engine):
    def number(text):
        try:
            return float(text)
        except ValueError:
            try:
                return float.fromhex(text)
            except ValueError:
                return None

    check(number, ["1.5", "0x1.8", "x"], return_dtype=pl.Float64, engine=engine, reruns=2)
    assert "fromhex" in str(refusal(number, pl.String()))


def test_rows_may_be_collected_in_a_list_that_none_reads(engine):
    def collector(bad, known):
        def collects(n):
            if n not in known:
                bad.append(n)
            return n + len(known)

        return collects

    bad = []
    assert run(collector(bad, [1]), [1, 5, 1, 4], engine=engine).to_list() == [2, 6, 2, 5]
    assert bad == [5, 4]
    with pytest.warns(gu.FallbackWarning):  # the same code, but now it is one list
        assert run(collector(bad, bad), [1, 1, 2], engine="auto").to_list() == [4, 4, 6]


SEEN, TABLE, LIMIT = {0}, {n: [n] for n in range(20)}, 3
INNER = TABLE[1]


def first_time(n):
    if n in SEEN:
        return False
    SEEN.add(n)
    return True


def raises_the_limit(n):
    global LIMIT
    if n > LIMIT:
        LIMIT = n
    return n + LIMIT


def changes_an_item(n):
    if n > 3:
        TABLE[n].append(n)
    return len(TABLE[n])


def changes_an_alias(n):
    if n > 3:
        INNER.append(n)
    return len(TABLE[n])


def hands_over_a_table(n):
    if n > 3:
        random.shuffle(INNER)
    return n + INNER[0]


def changes_after_logging(n):
    if n > 3:
        print(n)
        first_time(n)
    return n in SEEN


def changes_in_a_handler(n):
    if n > 3:
        try:
            shlex.split(str(n))
        except ValueError:
            SEEN.add(n)
    return n in SEEN


def hands_over_a_function(n):
    if n > 3:
        shlex.join(map(lambda v: str(first_time(v)), [n]))  # noqa: C417
    return n in SEEN


def logs_every_turn(n):
    for step in range(n):
        print(step)
    return n + 1


def only_tests(n):
    if n == 0:
        return 0
    print(n)
    return n


@pytest.mark.parametrize(
    "function",
    [
        *(first_time, raises_the_limit, changes_an_item, changes_an_alias, hands_over_a_table),
        *(changes_after_logging, changes_in_a_handler, hands_over_a_function),
        *(logs_every_turn, only_tests),
    ],
)
def test_the_whole_function_falls_back(function):
    assert not gu.explain(function, int, return_dtype=pl.Int64).compiles


def test_state_that_a_branch_changes_is_seen_by_later_rows():
    with pytest.warns(gu.FallbackWarning):
        assert run(first_time, [1, 0, 1], return_dtype=pl.Boolean).to_list() == [True, False, False]


def test_a_helper_that_cannot_compile_is_left_at_its_call():
    def complain(n):
        print(n)

    def checks(n):
        if n < 0:
            complain(n)
        return n * 2

    (blocker,) = translate(checks).interpreted
    assert blocker.construct == "calling `print`"
