"""Where `==` and hashing disagree. NumPy rounds one operand of `==` to the type of the other.

So `np.float32(0.1) == 0.1`, and a list that holds one holds the other. But their hashes differ, and
to a dict or a set they are two keys.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.types.collections import containers, hashing
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Heap, Kind, Number, Unrolled, Value


def leaves(t: Translator, kind: Kind, around: tuple[Kind, ...] = ()) -> Iterator[Kind]:
    """The kinds that a key consists of, through its variants and its tuples."""
    for each in kinds.variants_of(kind):
        if containers.container_class(each.cls) is not tuple:
            yield kinds.runtime_kind(each)
        elif isinstance(each, Unrolled | Heap) and each not in around:
            for item in each.items if isinstance(each, Unrolled) else [t.inference.item_of(each)]:
                yield from leaves(t, item, (*around, each))
        elif isinstance(each, Captured):
            is_small = containers.is_small_and_captured(t, Value(each))
            held = (containers.as_unrolled if is_small else containers.resolve)(t, Value(each))
            yield from leaves(t, held.kind, around)


def _is_single(number: Number) -> bool:
    return number.cls is float and not issubclass(number.actual, float)


def exact_bits(t: Translator, a: Kind, b: Kind) -> int | None:
    """The fewest bits to which `==` may round a number of these keys, or None if it is exact."""
    numbers = ([each for each in leaves(t, kind) if isinstance(each, Number)] for kind in (a, b))
    rounded = [
        24 if _is_single(x) or _is_single(y) else 53
        for x, y in itertools.product(*numbers)
        if (x.lookalike or y.lookalike)
        and ({x.cls, y.cls} == {int, float} or _is_single(x) != _is_single(y))
    ]
    return min(rounded, default=None)


@operation(kernel.hash_alike, splits=False)
def hash_alike(t: Translator, a: Value, b: Value, /) -> Value:
    if exact_bits(t, a.kind, b.kind) is None:
        return kinds.TRUE
    return kinds.boolean(t.eq(hashing.of_value(t, a), hashing.of_value(t, b)))
