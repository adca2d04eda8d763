"""The digests of `hashlib`, `hmac` and `zlib`, against CPython."""

import hashlib
import hmac
import random
import uuid
import zlib

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.emission import host_libraries
from tests.comparisons.tables import assert_builds, check_all, combined
from tests.helpers import check, output_of, sweep

pytestmark = pytest.mark.usefixtures("engine")

NAMES = {"hashlib": hashlib, "hmac": hmac, "uuid": uuid, "zlib": zlib}
ALGORITHMS = "md5", "sha1", "sha224", "sha256", "sha384", "sha512"
RANDOM = random.Random(1)
MESSAGES = ["".join(RANDOM.choices("abc \0\x7f", k=size)) for size in range(270)] + ["café €"]
DIGESTS = [f"hashlib.{name}(a.encode()).hexdigest()" for name in ALGORITHMS]


@pytest.fixture(params=["system", "own"])
def _routines(request, monkeypatch):
    """The CPU has the system's libraries if it can find them, and else what a GPU has."""
    if request.param == "own":
        monkeypatch.setattr(host_libraries, "address", lambda module, name: 0)


@pytest.mark.usefixtures("_routines")
def test_messages_of_every_length():
    sources = [*DIGESTS, "zlib.crc32(a.encode())", "zlib.crc32(a.encode(), -len(a))"]
    sources += ["zlib.adler32(a.encode() * 9)", "hashlib.new('SHA1', usedforsecurity=False).name"]
    sources += [
        "zlib.adler32(a.encode()[1:], 65520 * 65537)",
        "hashlib.sha1(a[3:].encode()).digest()",
    ]
    check_all(sources, NAMES, [*MESSAGES, "\U0010ffff" * 9000], errors=())


@pytest.mark.parametrize("engine", ["cpu"], indirect=True)
def test_a_kernel_on_disk_finds_the_libraries_of_another_process(cold):
    program = """
        import hashlib, zlib
        both = lambda b: f"{hashlib.sha256(b).hexdigest()} {zlib.crc32(b)}"
        assert pl.Series([b"a" * 999]).gpu_udf.map(both, engine="cpu")[0] == both(b"a" * 999)
        print(gu.stats().compiles)
    """
    assert [output_of(program), output_of(program)] == ["1", "0"]


def test_a_digest_as_a_number():
    digest = "hashlib.md5(a.encode())"
    sources = [f"int({digest}.hexdigest(), 16) % {n}" for n in ("100", "b", "2**32", "10**18")]
    sources += [f"int({digest}.hexdigest()[:{n}], 16) / 16**{n}" for n in (8, 16)]
    sources += [
        f"int({digest}.hexdigest(), 16) / 2**128",
        f"float(int.from_bytes({digest}.digest()))",
    ]
    sources += [f"int.from_bytes({digest}.digest()[:8], 'little') % b"]
    sources += [f"int.from_bytes({digest}.digest(), 'big') % b", "uuid.uuid5(SPACE, a).int % b"]
    moduli = [RANDOM.getrandbits(RANDOM.randint(1, 63)) for _ in MESSAGES]
    names = NAMES | {"SPACE": uuid.NAMESPACE_URL}
    check_all(sources, names, MESSAGES, moduli, errors=("ZeroDivisionError",))


def test_a_number_too_long_for_a_kernel_goes_to_the_interpreter():
    rows = ["ff", "-0xF_f ", "f" * 16, "1" * 40]
    check(lambda s: str(int(s, 16) // 7) + str(int(s, 16) % -7), rows, reruns=4)
    halfway = "20000000000001" + "0" * 9
    rows += [halfway, halfway[:-1] + "1", "-" + halfway, "-0", "f" * 250]
    check(lambda s: int(s, 16) * 1.0, rows)


def test_updates_and_copies():
    def chained(text):
        state = hashlib.sha256(text.encode()[:3])
        alias, early = state, state.copy()
        for word in text.split():
            alias.update(word.upper().encode())
        late = state.copy()
        late.update(b"x")
        state.update(b"y")
        return f"{state.hexdigest()} {early.hexdigest()} {late.hexdigest()} {text}"

    check(chained, MESSAGES)


def test_blake2_with_every_parameter():
    sources = [
        "hashlib.blake2b(a.encode()).digest()",
        "hashlib.new('blake2s', a.encode()).digest()",
    ]
    for name, most in ("blake2b", 64), ("blake2s", 32):
        sources.append(
            f"hashlib.{name}(a.encode(), digest_size={most - 3}, key=a[: b % {most + 1}].encode(), "
            f"salt=a[: b % {most // 4 + 1}].encode(), person=b'me', fanout=b % 256, "
            f"depth=b % 255 + 1, leaf_size=b % 2**32, node_offset=b, node_depth=b % 251, "
            f"inner_size=b % {most + 1}, last_node=b % 2 == 0).copy().hexdigest()"
        )
    sources += ["hmac.new(a.encode(), b'message', hashlib.blake2s).hexdigest()"]
    check_all(sources, NAMES, MESSAGES, [RANDOM.getrandbits(48) for _ in MESSAGES])


def test_hmac():
    sources = ["hmac.new(b'key', a.encode(), hashlib.sha256).hexdigest()"]
    sources += ["hmac.digest(a.encode(), b'message', 'sha512').hex()"]
    sources += ["hmac.new(a.encode(), digestmod='md5').copy().hexdigest()"]
    sources += ["hmac.compare_digest(a[:2], 'ab')", "hmac.compare_digest(a.encode(), b'')"]
    check_all(sources, NAMES, [*MESSAGES, "é"], errors=("TypeError",))


@pytest.mark.parametrize(
    "source",
    ["hashlib.sha3_256(a.encode()).hexdigest()", "STARTED.copy().hexdigest()"],
)
def test_what_is_not_known_is_refused(source):
    function = eval(f"lambda a: {source}", NAMES | {"STARTED": hashlib.md5(b"salt")})
    assert not gu.explain(function, pl.String).compiles


def test_a_constructor_may_be_captured():
    digest, pepper = hashlib.sha256, "k3"
    check(lambda x: digest((x + pepper).encode()).hexdigest()[:16], ["u-100", "café", "", None])


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(
        combined(
            [f"int({DIGESTS[0]}, 16) % 10", DIGESTS[3], "hashlib.blake2b(a.encode()).digest()"],
            NAMES,
            (),
        )
    )
