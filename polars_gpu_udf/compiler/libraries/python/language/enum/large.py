"""Looking up a member of an enum that has too many for a variant each."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, kernel
from polars_gpu_udf.compiler.interface.registration import operation
from polars_gpu_udf.compiler.libraries.python.language.enum.members import STORED_AS
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, known


class _Many:
    """Only there to have the hook for attributes."""


@dataclass(frozen=True, kw_only=True)
class _Position(kinds.Foreign):
    """A member by its position. All that a kernel can see of it is the data that it holds."""

    of: type
    cls = _Many
    layout = (int,)  # type: ignore[assignment]


def _positions(cls: Any) -> dict[Any, int]:
    return {member._value_: position for position, member in enumerate(cls.__members__.values())}


def _held_by_each(cls: Any, name: str) -> Any:
    stored = dispatch.class_attribute(cls, name)
    if stored is not MISSING:
        name = STORED_AS.get(stored, "") if type(stored) is enum.property else ""
    held = [vars(member).get(name, MISSING) for member in cls.__members__.values()]
    is_plain = hasattr(dispatch.class_attribute(cls, "__getattribute__"), "__objclass__")
    return held if is_plain and all(map(kinds.is_scalar, held)) else MISSING


@operation()
def positions_of_values(t: Translator, cls: Value, /) -> Value:
    if t.reads.get(_held_by_each, known(cls), "_value_") is MISSING:
        raise Unsupported(f"looking through the members of `{known(cls).__name__}`")
    return t.capture(_positions, known(cls))


@operation()
def member_at(t: Translator, cls: Value, position: Value, /) -> Value:
    kind = _Position(f"one of the many members of `{known(cls).__name__}`", of=known(cls))
    return Value(kind, (integers.word(t, position),))


def by_value(cls: Any, value: Any, otherwise: Any) -> Any:
    if kernel.is_exactly(value, cls):
        return value
    position = positions_of_values(cls).get(value)
    return otherwise(cls, value) if position is None else member_at(cls, position)


@hooks.get_attribute.register(_Many)
def _held(t: Translator, member: Value, name: str) -> Value | None:
    assert isinstance(member.kind, _Position)
    table = t.capture(_held_by_each, member.kind.of, name)
    if table.is_(const(MISSING)):
        return None
    return operators.get_item(t, table, kinds.size(member.operand))
