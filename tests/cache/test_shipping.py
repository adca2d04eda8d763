"""The guide to a warm cache, which root builds and another user runs from."""

import os
import re
import shutil
import subprocess
import tempfile

import pytest

from tests.helpers import ROOT, output_of

PAGE = (ROOT / "docs/guides/warm-cache.md").read_text()
WARM = re.search(r"# warm\.py\n(.*?)```", PAGE, re.DOTALL)[1]
SHARE = re.search(r"RUN python warm\.py && (.*)", PAGE)[1]

# The other user may be unable to read this Python, so root imports all that is needed first.
AS_ANOTHER_USER = f"""
import os, warnings
{WARM}
query = lambda: pl.Series([" É "]).gpu_udf.map(normalise, engine="cpu").item()
query()
gu.reset()
os.setuid(65534)
with warnings.catch_warnings(record=True) as caught:
    gu.compile(normalise, pl.String, arch="sm_90")
    print(query(), gu.stats().disk_hits, gu.stats().compiles, *(w.message for w in caught))
"""


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="it needs root")
def test_a_cache_that_root_built_serves_another_user(toolkit, monkeypatch, request):
    parent = tempfile.mkdtemp()  # pytest's own folders are private
    request.addfinalizer(lambda: shutil.rmtree(parent))
    os.chmod(parent, 0o755)
    monkeypatch.setenv("POLARS_GPU_UDF_CACHE_DIR", f"{parent}/kernels")
    assert re.match(
        r"é 0 2 [^\n]*Permission denied[^\n]*chmod[^\n]*it$", output_of(AS_ANOTHER_USER)
    )
    subprocess.run(SHARE, shell=True, check=True)
    assert output_of(AS_ANOTHER_USER) == "é 2 0"
