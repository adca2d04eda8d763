"""Making, raising and matching exceptions. A kernel knows their types, and some arguments."""

from __future__ import annotations

from types import UnionType
from typing import NoReturn

from polars_gpu_udf.frontend import iteration, kinds, logic, reads
from polars_gpu_udf.frontend.dispatch import Keywords
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import Value
from polars_gpu_udf.frontend.objects import Anything, Raised, class_raised, raised
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Dead

# These pick their own type, or check their arguments.
_SPECIAL = (OSError, UnicodeError, SyntaxError, BaseExceptionGroup)


def create(t: Translator, cls: type[BaseException], args: list[Value], keywords: Keywords) -> Value:
    bases = [base for base in (*cls.__mro__, *type(cls).__mro__) if reads.can_change(base)]
    own_code = any({"__init__", "__new__", "__call__"} & set(vars(base)) for base in bases)
    if own_code or keywords or issubclass(cls, _SPECIAL) or not issubclass(cls, Exception):
        if t.catcher is not None and issubclass(cls, Exception):
            t.throw_if(t.undecided(), cls)  # what the handler returns counts towards the dtype
        t.give_up(raises=t.catcher is None)
    is_plain = not t.in_stand_in and all(
        kinds.is_scalar_class(v.actual) for value in args for v in value.variants
    )
    return raised(cls, kinds.pack(*args) if is_plain else kinds.NONE)


def describe(error: Value | None, place: tuple[str, int]) -> str:
    """Such as `KeyError('typo') at file.py:3`."""
    name = "an exception" if error is None else class_raised(error).__name__
    if error is not None and (args := error.items[0]).cls is tuple and kinds.is_known(args):
        name += f"({', '.join(map(repr, kinds.known(args)))})"
    return f"{name} at {place[0]}:{place[1]}"


def throw(t: Translator, error: Value) -> NoReturn:
    def throw_variant(variant: Value) -> Value:
        if (cls := static(variant, type)) and issubclass(cls, BaseException):
            variant = create(t, cls, [], {})
        return t.raise_(variant) if variant.cls is Raised else t.give_up()

    t.cases(throw_variant, error)
    raise Dead


def classes_in(t: Translator, value: Value, *, unions: bool = False) -> tuple[type, ...]:
    """The classes in an argument of `isinstance` or `except`."""
    if value.cls is tuple:
        return sum((classes_in(t, item, unions=unions) for item in iteration.unroll(t, value)), ())
    found = kinds.known(value, "a class")
    return found.__args__ if unions and isinstance(found, UnionType) else (found,)


def matches(t: Translator, error: Value, wanted: Value) -> Value:
    classes = classes_in(t, wanted)
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in classes):
        t.give_up()
    if any(class_raised(variant) is Anything for variant in error.variants):
        return kinds.boolean(t.undecided())
    return logic.test_variants(
        t, error, lambda v: any(cls in class_raised(v).__mro__ for cls in classes)
    )
