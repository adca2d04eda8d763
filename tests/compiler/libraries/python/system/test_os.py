"""The environment's variables."""

import os

from tests.compiler.translating import refusal
from tests.helpers import check


def setting(n):
    found = os.environ.get("A_SETTING", "none"), os.getenv("A_SETTING"), "A_SETTING" in os.environ
    try:
        return f"{found} {os.environ['A_SETTING' if n else 'UNSET_SETTING']}"
    except KeyError:
        return str(found)


def test_the_environment_is_looked_at_for_each_query(engine, monkeypatch):
    check(setting, [0, 1])
    for value in "one", "é", "":
        monkeypatch.setenv("A_SETTING", value)
        check(setting, [0, 1])
    assert "not a constant" in str(refusal(lambda n: os.getenv(str(n))))
