import pytest

from polars_gpu_udf.acceleration import policy


@pytest.fixture
def eager(monkeypatch):
    """Compiling is taken to be free."""
    for name in ("PLAN", "TRANSLATE", "FIRST_TRANSLATE", "START_GPU", "COMPILE", "FIRST_COMPILE"):
        monkeypatch.setattr(policy, name, 0)
