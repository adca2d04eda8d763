"""`ast.literal_eval` on seeded input, against CPython."""

import ast
import json
import random

import pytest

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import sweep

RNG = random.Random(0)
NAMES = {"ast": ast, "json": json}


def literal(depth):
    scalars = [
        None,
        True,
        False,
        RNG.randint(-99, 99),
        RNG.uniform(-1, 1) * 10 ** RNG.randint(-9, 20),
    ]
    options = [*scalars, *texts(RNG, ["'", '"', "\\", "\n", "é", "True", "a"], 3, most=4)]
    if depth:
        items = [literal(depth - 1) for _ in range(RNG.randrange(4))]
        options = [items, {f"k'{index}": item for index, item in enumerate(items)}]
    return RNG.choice(options)


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_literal_eval(engine):
    sources, errors = (
        ["json.dumps(ast.literal_eval(a))"],
        ("ValueError", "SyntaxError", "TypeError"),
    )
    literals = [repr(literal(RNG.randrange(3))) for _ in range(300)]
    check_all(sources, NAMES, literals, errors=errors)
    pieces = [*"[]{},:'\"\\ -+.e01", "'a'", "True", "None", "null", "true", "NaN", "\n", "/", "()"]
    check_all(sources, NAMES, texts(RNG, pieces, 3000, most=4), errors=errors, share=1)


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: len(ast.literal_eval(text)))
