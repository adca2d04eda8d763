"""`uuid`, against CPython."""

import random
import uuid

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import check_all, texts

pytestmark = pytest.mark.usefixtures("engine")
RANDOM = random.Random(1)
NAMES = {"uuid": uuid}


def test_uuids():
    pieces = [*"0123456789abcdefF" * 9, "g", "-"]
    rows = ["".join(RANDOM.choices(pieces, k=RANDOM.choice([32, 32, 33]))) for _ in range(300)]
    rows += [
        *texts(RANDOM, "aé ", 20),
        f"{{{uuid.NAMESPACE_OID}}}",
        uuid.NAMESPACE_OID.urn,
        " " + "1" * 31,
    ]
    sources = ["str(uuid.uuid5(uuid.NAMESPACE_DNS, a))", "uuid.uuid3(uuid.NAMESPACE_URL, a).urn"]
    sources += ["uuid.UUID(a).version", "f'{uuid.UUID(a, version=4)}'"]
    sources += ["uuid.UUID(a) <= uuid.NAMESPACE_OID", "uuid.UUID(bytes=a.encode()[:16]).hex"]
    check_all(sources, NAMES, rows, share=0.01)


def test_a_random_one_is_refused():
    assert not gu.explain(lambda text: str(uuid.uuid4()), pl.String).compiles
