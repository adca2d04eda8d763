"""A library is imported only when a function uses it."""

import pytest

from tests.helpers import output_of


def test_no_other_package_is_imported_unasked():
    pytest.importorskip("scipy")
    source = """
        import sys
        assert gu.explain(lambda x: f"{x:g}", pl.Float64).compiles
        print(*(name in sys.modules for name in ("pandas", "scipy.special", "dateutil")))
        from scipy.special import expit
        assert gu.explain(lambda x: expit(x), pl.Float64).compiles
        print("scipy.stats" in sys.modules)
    """
    assert output_of(source).split() == ["False"] * 4
