"""Arguments for `compare_everywhere`: a dtype, its edge values, and a strategy for others."""

import polars as pl
import pytest
from hypothesis import strategies as st

LISTS = [[], [0], [3, 1, 1, 2], [2, 2, 0, 0, 2], [1, None, None], [2**63 - 1, 1]]
FLOATS = [[], [-0.0], [0.1, 0.2, 0.3], [1e308, 1e308], [1.0, float("nan"), 0.0], [0.0, -0.0]]
DOMAINS = {
    "l": (pl.List(pl.Int64), LISTS, st.lists(st.integers(-2, 3), max_size=8)),
    "f": (pl.List(pl.Float64), FLOATS, st.lists(st.floats(-1e6, 1e6), max_size=8)),
    "k": (pl.Int64, [0, 1, 2, -1, 5, 12, 13, -14], st.integers(-3, 9)),
    "s": (pl.String, ["", "a", "aab  Éé b", "May"], st.text("abé ", max_size=12)),
}


def cases(operations):
    """Each expression with the domains of its arguments, from a table by their letters."""
    return [
        pytest.param(source, [DOMAINS[letter] for letter in letters], id=f"{source}-{letters}")
        for letters, sources in operations.items()
        for source in sources
    ]
