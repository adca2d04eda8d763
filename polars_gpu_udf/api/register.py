"""`register`: a user's own stand-in for a function that does not compile."""

from __future__ import annotations

import inspect
import types
from collections.abc import Callable
from typing import Any, TypeVar

from polars_gpu_udf.compiler.stand_ins import replacements
from polars_gpu_udf.errors import UsageError
from polars_gpu_udf.execute.interpreter.failures import name_of

F = TypeVar("F", bound=Callable[..., Any])
_Parameter = inspect.Parameter
_PLAIN_DEFAULTS = types.NoneType, bool, int, float, str, bytes


def register(target: Callable[..., Any]) -> Callable[[F], F]:
    """Decorate a Python function, to have it stand for `target` in compiled code.

    The replacement must give the target's answers, which `verify` tests. Rows that run in the
    interpreter call the real one. Registering again takes the place of the earlier replacement.

    Parameters
    ----------
    target
        A function, in Python or C, or a method. The replacement takes the same arguments: the
        instance first for `Class.method`, and no instance for `instance.method`.

    Examples
    --------
    >>> import keyword
    >>> @gu.register(keyword.issoftkeyword)
    ... def is_soft_keyword(word):
    ...     return word in keyword.softkwlist
    >>> gu.verify(keyword.issoftkeyword, ["match", "if", "x"])
    >>> gu.unregister(keyword.issoftkeyword)
    """
    _check_target(target)

    def decorate(function: F) -> F:
        if not isinstance(function, types.FunctionType) or function is target:
            raise UsageError(
                f"the replacement for `{name_of(target)}` must be another Python function, not "
                f"{function!r}. Write `@gu.register(target)` directly above its `def`"
            )
        if problem := _mismatch(target, function):
            code = function.__code__
            raise UsageError(
                f"`{function.__name__}` ({code.co_filename}:{code.co_firstlineno}) cannot stand "
                f"for `{name_of(target)}`: {problem}"
            )
        replacements.put(target, function)
        return function

    return decorate


def unregister(target: Callable[..., Any]) -> None:
    """Take away the replacement that `register` gave `target`."""
    if replacements.put(target, None) is None:
        raise UsageError(f"nothing is registered for `{name_of(target)}`")


def _check_target(target: Any) -> None:
    if isinstance(target, property):
        advice = "a property: register its getter, `Class.name.fget`"
    elif isinstance(target, type):
        advice = "a class: register its methods, or the function that uses it"
    elif isinstance(target, types.WrapperDescriptorType | types.MethodWrapperType):
        advice = "an operator of a class in C: register the function that uses it"
    elif inspect.iscoroutinefunction(target):
        advice = "an `async` function, which no kernel can call"
    elif not callable(target):
        advice = "not callable: pass the function itself, as in `@gu.register(module.function)`"
    else:
        return
    raise UsageError(f"{target!r} cannot be replaced. It is {advice}")


def _mismatch(target: Any, function: types.FunctionType) -> str | None:
    """It may leave out optional parameters. Calls that pass those are then refused."""
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        return "write it without `async`"
    try:
        real = inspect.signature(target)
    except (TypeError, ValueError):  # many functions in C do not tell
        return None
    ours = inspect.signature(function, follow_wrapped=False)
    theirs = real.parameters.values()
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in theirs):
        return None
    required = [p for p in theirs if p.default is p.empty]
    optional = [p for p in theirs if p.default is not p.empty]
    if not any(_takes(ours, required + optional[:n]) for n in range(len(optional) + 1)):
        return f"it takes {ours}. Give it the target's parameters, {real}"
    for name, parameter in ours.parameters.items():
        default = real.parameters[name].default if name in real.parameters else _Parameter.empty
        are_plain = all(type(each) in _PLAIN_DEFAULTS for each in (default, parameter.default))
        if are_plain and default != parameter.default:
            return f"give `{name}` the target's default, {default!r}"
    return None


def _takes(signature: inspect.Signature, parameters: list[inspect.Parameter]) -> bool:
    keywords = {p.name: None for p in parameters if p.kind is p.KEYWORD_ONLY}
    try:
        signature.bind(*[None] * (len(parameters) - len(keywords)), **keywords)
    except TypeError:
        return False
    return True
