"""LLVM code for the primitives that take many bytes at once, which only a CPU has.

They are LLVM's own vectors, so it picks whatever instructions the processor has, down to none.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from polars_gpu_udf.compiler.runtime.core.primitives import VECTOR

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_BYTES, _LANES = ir.VectorType(_BYTE, VECTOR), ir.VectorType(ir.IntType(32), VECTOR)


def _load(b: Any, address: Any, type_: Any = _BYTES) -> Any:
    return b.load(b.inttoptr(address, type_.as_pointer()), align=1)


def _store(b: Any, address: Any, vector: Any) -> None:
    b.store(vector, b.inttoptr(address, _BYTES.as_pointer()), align=1)


def _spread(b: Any, word: Any) -> Any:
    """Its lowest byte in every lane."""
    first = b.insert_element(ir.Constant(_BYTES, ir.Undefined), b.trunc(word, _BYTE), _WORD(0))
    return b.shuffle_vector(first, first, ir.Constant(_LANES, None))


def _between(b: Any, vector: Any, low: Any, high: Any) -> Any:
    return b.icmp_unsigned("<=", b.sub(vector, _spread(b, low)), _spread(b, b.sub(high, low)))


def _marks(b: Any, lanes: Any) -> Any:
    return b.zext(b.bitcast(lanes, ir.IntType(VECTOR)), _WORD)


def _equal(b: Any, address: Any, byte: Any) -> Any:
    return _marks(b, b.icmp_unsigned("==", _load(b, address), _spread(b, byte)))


def _differences(b: Any, first: Any, second: Any) -> Any:
    return _marks(b, b.icmp_unsigned("!=", _load(b, first), _load(b, second)))


def _among(b: Any, address: Any, ranges: Any) -> Any:
    vector, bounds = _load(b, address), [b.lshr(ranges, _WORD(8 * index)) for index in range(8)]
    tests = [_between(b, vector, *bounds[index : index + 2]) for index in range(0, 8, 2)]
    return _marks(b, b.or_(b.or_(*tests[:2]), b.or_(*tests[2:])))


def _change_case(b: Any, out: Any, text: Any, letter: Any) -> None:
    vector = _load(b, text)
    is_letter = _between(b, vector, letter, b.add(letter, _WORD(25)))
    _store(b, out, b.select(is_letter, b.xor(vector, _spread(b, _WORD(0x20))), vector))


def _move(b: Any, out: Any, source: Any, size: Any) -> None:
    pointers = [b.inttoptr(address, _BYTE.as_pointer()) for address in (out, source)]
    move = b.module.declare_intrinsic("llvm.memmove", [*(p.type for p in pointers), _WORD])
    b.call(move, [*pointers, size, ir.IntType(1)(0)])


CPU: dict[str, Callable[..., Any]] = {
    "load_unaligned": lambda b, address: _load(b, address, _WORD),
    "vector_equal": _equal,
    "vector_differences": _differences,
    "vector_among": _among,
    "vector_copy": lambda b, out, text: _store(b, out, _load(b, text)),
    "vector_change_case": _change_case,
    "move_memory": _move,
    "has_vectors": lambda b: ir.IntType(1)(1),
}
GPU: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(CPU, lambda b, *args: _WORD(0)),  # in code that never runs
    "has_vectors": lambda b: ir.IntType(1)(0),
}
