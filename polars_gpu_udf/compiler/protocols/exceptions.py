"""Making, raising and matching exceptions. A kernel knows their types, and some arguments."""

from __future__ import annotations

import typing
from types import UnionType
from typing import Any, NoReturn

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.ir.abi import Outcome
from polars_gpu_udf.compiler.ir.program import Failure
from polars_gpu_udf.compiler.protocols import dispatch, iteration, logic
from polars_gpu_udf.compiler.refusals import Dead, Location, Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Local, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import (
    Annotation,
    Anything,
    Raised,
    class_raised,
    raised,
)

# These pick their own type, check their arguments, or mean something to the interpreter.
_SPECIAL = (
    *(OSError, SyntaxError, BaseExceptionGroup),
    *(UnicodeEncodeError, UnicodeDecodeError, UnicodeTranslateError),
)
_SPECIAL += SystemExit, KeyboardInterrupt, GeneratorExit  # type: ignore[assignment]


def create(t: Translator, cls: type[BaseException], args: list[Value], keywords: Keywords) -> Value:
    bases = [base for base in (*cls.__mro__, *type(cls).__mro__) if reads.can_change(base)]
    own = {name for base in bases for name in vars(base)}
    is_special = issubclass(cls, _SPECIAL)
    is_special |= not own.isdisjoint(["__new__", "__call__", "__getattribute__", "__del__"])
    if "__init__" in own and not is_special and (t.catcher or t.uncaught is Outcome.FAILED):
        return _initialised(t, cls, args, keywords)
    if "__init__" in own or keywords or is_special:
        if t.catcher is not None and issubclass(cls, Exception):
            t.throw_if(t.undecided(), cls)  # what the handler returns counts towards the dtype
        t.give_up(raises=t.catcher is None)
    return raised(cls, kinds.NONE if t.in_stand_in else _kept(args))


def _kept(args: list[Value]) -> Value:
    is_plain = all(kinds.is_scalar_class(v.actual) for value in args for v in value.variants)
    return kinds.pack(*args) if is_plain else kinds.NONE


def set_arguments(t: Translator, error: Value, /, *args: Value) -> Value:
    """`BaseException.__init__`."""
    if not isinstance(error.kind, Local):
        raise Unsupported(f"initialising {kinds.describe(error)} again")
    instances.put(t, error, "args", _kept(list(args)))
    return kinds.NONE


def _initialised(t: Translator, cls: Any, args: list[Value], keywords: Keywords) -> Value:
    def initialise(error: Value) -> None:
        set_arguments(t, error, *args)
        method = t.capture(dispatch.class_attribute, cls, "__init__")
        t.give_up_if(not dispatch.apply(t, method, [error, *args], keywords).is_(kinds.NONE))

    record = instances.make(t, cls, initialise)
    if not isinstance(record.kind, Unrolled):
        raise Unsupported(f"changing a `{cls.__name__}` once it is made", Reason.CHANGE)
    return raised(cls, instances.get(t, record, "args"), record)


def failure(error: Value | None, location: Location) -> Failure:
    name = "an exception" if error is None else class_raised(error).__name__
    if error is not None and (args := error.items[0]).cls is tuple and kinds.is_known(args):
        name += f"({', '.join(map(repr, kinds.known(args)))})"
    return Failure(name, location)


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
    if unions and value.cls is type(typing.Sized):  # `typing.List` tests as `list` does
        return classes_in(t, t.look(getattr, value, "__origin__"))
    if isinstance(found := kinds.known(value, "a class"), Annotation):
        raise Unsupported("a generic type in place of a class")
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
