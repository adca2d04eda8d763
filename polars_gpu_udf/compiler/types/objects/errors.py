"""An exception that has been caught: its class, arguments and message.

A kernel knows the arguments that the function itself gave. Python words its own errors differently
in each version, so a row that looks at one of those runs again.
"""

from __future__ import annotations

import types

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.protocols import conversions, dispatch, exceptions, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, TRUE, Value, const
from polars_gpu_udf.compiler.values.objects import Raised, class_raised


def _require(error: Value, name: str, *owners: type) -> type:
    """Which of these built-in classes the exception has a method from."""
    cls = class_raised(error)
    for owner in owners:
        if dispatch.class_attribute(cls, name) is dispatch.class_attribute(owner, name):
            return owner
    raise Unsupported(f"`{cls.__name__}.{name}`")


def _by_own_method(t: Translator, error: Value, name: str, gives: type = str) -> Value | None:
    record = error.items[1]
    method = dispatch.class_attribute(class_raised(error), name)
    if type(method) is not types.FunctionType or not instances.is_own(t, record):
        return None
    function = t.capture(dispatch.class_attribute, class_raised(error), name)
    return logic.must_be(t, dispatch.invoke(t, function, record), gives)


def _some_text(t: Translator) -> Value:
    """No row gets it, but what becomes of it counts towards the dtype."""
    t.give_up_if(t.not_(t.undecided()))
    return t.materialise(const(""))


def _arguments(t: Translator, error: Value) -> Value:
    _require(error, "args", BaseException)
    return t.cases(
        lambda args: kinds.pack(_some_text(t)) if args.is_(NONE) else args, error.items[0]
    )


def _listed(t: Translator, args: Value) -> Value:
    pieces = [dispatch.invoke(t, repr, item) for item in args.items]
    pieces = [part for piece in pieces for part in (const(", "), piece)][1:]
    return dispatch.display(t, str, [const("("), *pieces, const(")")])


@special_method(Raised, "__str__")
def _message(t: Translator, error: Value) -> Value:
    if own := _by_own_method(t, error, "__str__"):
        return own
    owner = _require(error, "__str__", BaseException, KeyError, AttributeError)

    def word(args: Value) -> Value:
        if args.is_(NONE):
            return _some_text(t)
        if len(args.items) == 1:
            return dispatch.invoke(t, repr if owner is KeyError else str, *args.items)
        return _listed(t, args) if args.items else const("")

    return t.cases(word, error.items[0])


@special_method(Raised, "__repr__")
def _repr(t: Translator, error: Value) -> Value:
    _require(error, "__repr__", BaseException)
    name = t.capture(getattr, class_raised(error), "__name__")
    listed = t.cases(lambda args: _listed(t, args), _arguments(t, error))
    return dispatch.display(t, str, [name, listed])


@special_method(Raised, "__format__")
def _format(t: Translator, error: Value, specification: Value) -> Value:
    _require(error, "__format__", object)
    t.give_up_if(not specification.is_(const("")))
    return conversions.to_str(t, error)


@special_method(Raised, "__bool__")
def _truth(t: Translator, error: Value) -> Value:
    if own := _by_own_method(t, error, "__bool__", bool):
        return own
    if any(registry.defines(class_raised(error), name) for name in ("__bool__", "__len__")):
        raise Unsupported(f"the truth of a `{class_raised(error).__name__}`")
    return TRUE


for _cls in (
    Exception,
    ValueError,
    TypeError,
    KeyError,
    LookupError,
    RuntimeError,
    ArithmeticError,
    UnicodeError,
):
    registration.function(_cls.__init__, folds=False)(exceptions.set_arguments)
registration.attribute(Raised, "args", _arguments)
registration.attribute(Raised, "__class__", lambda t, error: const(class_raised(error)))
