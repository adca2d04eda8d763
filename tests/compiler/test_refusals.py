"""A refusal is data, and its wording decides nothing."""

import json
import os
import pickle
import random
import time
import warnings
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.refusals import Reason, Unsupported

SEEN = []


def iterator_of_fields(n):
    return n


def imports(n):
    import not_loaded_anywhere

    return not_loaded_anywhere.f(n)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda n: print(n), Reason.INPUT_OUTPUT),
        (lambda n: warnings.warn("odd", stacklevel=n), Reason.INPUT_OUTPUT),
        (lambda n: time.time() + n, Reason.UNREPEATABLE),
        (lambda n: datetime.now().year + n, Reason.UNREPEATABLE),
        (lambda n: random.random() + n, Reason.UNREPEATABLE),
        (lambda n: np.random.rand() + n, Reason.UNREPEATABLE),
        (lambda n: os.walk(str(n)), Reason.UNREPEATABLE),
        (lambda n: id(n), Reason.NO_FUNCTION),
        (lambda n: SEEN.append(n), Reason.OUTSIDE_CHANGE),
        (lambda n: getattr(n, str(n)), Reason.NOT_CONSTANT),
        (imports, Reason.IMPORT),
        # The user's own names are in these messages, and have no say in the advice.
        (lambda n: iterator_of_fields(n, n), Reason.MISMATCHED_ARGUMENTS),
        (lambda n: n.iterator, Reason.NO_ATTRIBUTE),
    ],
)
def test_the_reason_picks_the_advice(function, reason):
    blocker = gu.explain(function, int).blockers[0]
    assert (blocker.reason, blocker.hint, blocker.filename) == (reason, reason.advice, __file__)


def test_rewording_every_refusal_changes_no_outcome(monkeypatch):
    functions = [
        lambda s: len(json.loads(s)["a"].upper()),
        lambda s: len(str(id(json.loads(s)["a"]))),
        lambda s: len(sorted(s, key=lambda c: id(c))) + len(memoryview(s).parts),
    ]

    def outcomes():
        with gu.Config(cache=False):
            found = [gu.explain(function, str).blockers for function in functions]
        return [[(b.reason, b.hint, b.lineno) for b in blockers] for blockers in found]

    before, made = outcomes(), Unsupported.__init__
    assert [len(blockers) for blockers in before] == [0, 1, 2]
    monkeypatch.setattr(
        Unsupported, "__init__", lambda self, text, *a, **k: made(self, text[::-1], *a, **k)
    )
    assert outcomes() == before


def test_blockers_come_with_their_error_however_often_polars_rebuilds_it():
    def inner(series):
        return series.to_frame().select(pl.all().gpu_udf.map(imports, engine="cpu")).to_series()

    with pytest.raises(gu.CompileError) as caught:
        pl.select(pl.lit(1).map_batches(inner, pl.Int64))
    want = gu.explain(imports, int).blockers
    assert caught.value.blockers == pickle.loads(pickle.dumps(caught.value)).blockers == want
    assert gu.CompileError(str(caught.value)).blockers == []
