"""`random.Random(seed)` made in the function. Any other generator is shared between rows."""

from __future__ import annotations

import bisect
import functools
import hashlib
import itertools
import math
import operator as op
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from random import Random
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, method, operation
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.arithmetic import twister
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Kind, Value, const

# These are translated from the running interpreter's own code
_AS_THEY_ARE = (
    *("betavariate", "binomialvariate", "choice", "expovariate", "gammavariate", "lognormvariate"),
    *("normalvariate", "paretovariate", "shuffle", "triangular", "uniform", "vonmisesvariate"),
    "weibullvariate",
)
_in_python = method(Random, inlined=True)


@dataclass(frozen=True)
class Twister(Kind):
    """The address of a generator's state, in scratch space."""

    cls = state = Random


def _state(t: Translator, generator: Value, name: str = "random") -> Operand:
    if not isinstance(generator.kind, Twister):
        raise Unsupported(f"calling `Random.{name}`", Reason.UNREPEATABLE)
    t.effects.write([Random])
    return generator.operand


@function(Random, splits=False, folds=False)
def create(t: Translator, x: Value = NONE) -> Value:
    generator = Value(Twister(), (t.allocate(twister.SIZE, aligned=True),))
    seed(t, generator, x)
    return generator


def text_key(seed: Any) -> Any:
    data = seed.encode() if isinstance(seed, str) else seed
    return data + hashlib.sha512(data).digest()


def float_key(seed: float) -> int:
    """Its `hash`, as an unsigned word."""
    mantissa, exponent = math.frexp(abs(seed))
    size = int(mantissa * 2**53) * (1 << (exponent - 53) % 61) % (2**61 - 1)
    return 2**64 - max(size, 2) if seed < 0 else size


def _key(t: Translator, value: Value) -> tuple[Operand, Operand]:
    """The address and the number of a seed's 32-bit words."""
    if value.actual in (str, bytes):
        at, size = t.materialise(dispatch.invoke(t, text_key, value)).parts
        key = t.allocate(size + 3, aligned=True)
        t.call(twister.key_of, key, at, size)
        return key, (size + 3) >> 2
    t.give_up_if(value.is_(NONE))
    if value.actual is float:
        with t.errors_give_up():
            value = dispatch.invoke(t, float_key, value)
    if value.actual not in (int, bool):
        raise Unsupported(f"{kinds.describe(value)} as a seed", advice="use an integer or a string")
    size = integers.absolute(t, integers.exact(t, integers.of(t, value)), wide=True)
    key = t.allocate(16, aligned=True)
    for offset, word in zip((0, 8), integers.halves(size), strict=True):
        t.call(p.store, key + offset, word)
    return key, 4


@method(Random, splits=False)
def seed(t: Translator, generator: Value, /, a: Value = NONE) -> Value:
    state = _state(t, generator, "seed")
    if a.is_(NONE):
        raise Unsupported(
            "a `random.Random` without a seed", advice="seed it with a column's value"
        )

    def seed_with(value: Value) -> Value:
        top = t.variable(t.top)
        t.call(twister.seed, state, *_key(t, value))
        t.assign(t.top, top)
        return NONE

    t.call(p.store_f64, state + twister.SPARE, math.nan)
    return t.cases(seed_with, a)


@method(Random, "random")
def _fraction(t: Translator, generator: Value, /) -> Value:
    return kinds.real(t.call(twister.fraction, _state(t, generator)))


@method(Random)
def getrandbits(t: Translator, generator: Value, k: Value, /) -> Value:
    state, count = _state(t, generator, "getrandbits"), integers.narrow(t, integers.of_index(t, k))
    most = 63 if (fixed := integers.constant(count)) is None else fixed
    if most > 127:
        raise Unsupported("a random number of more than 127 bits")
    t.give_up_if(integers.outside(t, count, 0, max(most, 0)))
    low = t.call(twister.bits, state, 64 if most > 64 else count.operand)
    return integers.make(low, t.call(twister.bits, state, max(most - 64, 0)), 0, 2**most - 1)


@method(Random, "_randbelow")
def _under(t: Translator, generator: Value, bound: Value, /) -> Value:
    bound = integers.exact(t, integers.of(t, bound))
    t.give_up_if(integers.compare(t, op.le, bound, integers.of(t, const(0))))
    number = t.call(twister.under, _state(t, generator), integers.unsigned(t, bound))
    return integers.make(number, 0, 0, max(min(integers.bounds(bound)[1], 2**64) - 1, 1))


@operation()
def swap_spare(t: Translator, generator: Value, new: Value, /) -> Value:
    place = _state(t, generator, "gauss") + twister.SPARE
    old = t.call(p.load_f64, place)
    t.call(p.store_f64, place, floats.of(t, new))
    return kinds.real(old)


@_in_python
def gauss(generator: Any, /, mu: Any = 0.0, sigma: Any = 1.0) -> Any:
    z = swap_spare(generator, math.nan)
    if math.isnan(z):
        angle = generator.random() * math.tau
        radius = math.sqrt(-2.0 * math.log(1.0 - generator.random()))
        z = math.cos(angle) * radius
        swap_spare(generator, math.sin(angle) * radius)
    return mu + z * sigma


def _index(value: Any) -> Any:
    """Pythons differ on what they make of anything else."""
    if not isinstance(value, Integral):
        kernel.give_up()
    return value if kernel.is_exactly(value, int) else kernel.whole(value)


@_in_python
def randrange(generator: Any, /, start: Any, stop: Any = None, step: Any = 1) -> Any:
    if stop is None:
        if not kernel.is_exactly(step, int) or step != 1:
            raise TypeError
        start, stop = 0, start
    start, stop, step = _index(start), _index(stop), _index(step)
    if step == 0:
        raise ValueError
    count = stop - start if step == 1 else -((start - stop) // step)
    if count <= 0:
        raise ValueError
    return start + step * generator._randbelow(count)


@_in_python
def randint(generator: Any, /, a: Any, b: Any) -> Any:
    return generator.randrange(a, _index(b) + 1)


@_in_python
def choices(
    generator: Any, /, population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = 1
) -> Any:
    size = len(population)
    if weights is not None:
        if cum_weights is not None:
            raise TypeError
        cum_weights = list(itertools.accumulate(weights))
    if cum_weights is None:
        return [population[int(generator.random() * size)] for _ in range(k)]
    if len(cum_weights) != size:
        raise ValueError
    total = cum_weights[-1] + 0.0
    if not 0.0 < total < math.inf:
        raise ValueError
    return [
        population[bisect.bisect(cum_weights, generator.random() * total, 0, size - 1)]
        for _ in range(k)
    ]


def _distinct(generator: Any, size: Any, count: Any) -> Any:
    """Indices. Which method the library picks for them, to save memory, decides the stream."""
    if not 0 <= count <= size:
        raise ValueError
    table_size = 4 if count > 5 else 0
    while 0 < table_size < 3 * count:
        table_size *= 4
    picked: list[int] = []
    if size <= 21 + table_size:
        pool = list(range(size))
        for last in range(size - 1, size - 1 - count, -1):
            index = generator._randbelow(last + 1)
            picked.append(pool[index])
            pool[index] = pool[last]
        return picked
    seen = set()
    while len(picked) < count:
        index = generator._randbelow(size)
        if index not in seen:
            seen.add(index)
            picked.append(index)
    return picked


@_in_python
def sample(generator: Any, /, population: Any, k: Any, *, counts: Any = None) -> Any:
    if not isinstance(population, list | tuple | str | range):
        kernel.refuse("`sample` of something other than a list, a tuple, a string or a range")
    if counts is None:
        return [population[index] for index in _distinct(generator, len(population), _index(k))]
    ends = list(itertools.accumulate(counts))
    if not ends or len(ends) != len(population) or not isinstance(ends[-1], int) or ends[-1] <= 0:
        kernel.give_up()
    total = ends.pop()
    return [population[bisect.bisect(ends, n)] for n in _distinct(generator, total, _index(k))]


def _own_code(name: str, t: Translator, generator: Value, /, *args: Value, **named: Value) -> Value:
    _state(t, generator, name)
    code: Callable[..., Any] = t.reads.get(dispatch.class_attribute, Random, name)
    return dispatch.apply(t, const(code), [generator, *args], named)


for _name in filter(vars(Random).__contains__, _AS_THEY_ARE):
    method(Random, _name, splits=False)(functools.partial(_own_code, _name))
