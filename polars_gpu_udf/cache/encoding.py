"""Readers, their arguments and a translation's outcome, as JSON. Nothing in it names code to run
but a function that is already installed, and what is not listed here cannot be stored."""

from __future__ import annotations

import dataclasses
import datetime as dt
import enum
import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

import polars as pl

from polars_gpu_udf.cache.descriptions import Describer, Indescribable
from polars_gpu_udf.compiler.guards import checks
from polars_gpu_udf.compiler.stand_ins import origins

_OURS = __name__.partition(".")[0]
# These need no stand-in to be registered, or see to that themselves.
_LIGHT = "census", "checks", "contents", "coverage", "readers", "watch"
_SELF_CONTAINED = [f"{_OURS}.compiler.guards.{name}" for name in _LIGHT]
_SELF_CONTAINED += [f"{_OURS}.compiler.stand_ins.{name}" for name in ("patches", "replacements")]
_RECORDS = f"{_OURS}.compiler.refusals", f"{_OURS}.compiler.ir.program"

# For each class, its parts and how to make one of them
_SIMPLE: dict[type, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    float: (lambda x: [x.hex()], float.fromhex),
    bytes: (lambda x: [x.hex()], bytes.fromhex),
    tuple: (tuple, lambda *items: items),
    list: (tuple, lambda *items: list(items)),
    dt.date: (lambda x: [x.toordinal()], dt.date.fromordinal),
    dt.timedelta: (lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    pl.Datetime: (lambda x: [x.time_unit, x.time_zone], pl.Datetime),
    pl.Duration: (lambda x: [x.time_unit], pl.Duration),
    pl.Decimal: (lambda x: [x.precision, x.scale], pl.Decimal),
    pl.Enum: (lambda x: [x.categories.to_list()], pl.Enum),
    pl.List: (lambda x: [x.inner], pl.List),
    pl.Array: (lambda x: [x.inner, x.size], pl.Array),
    pl.Struct: (lambda x: [[(f.name, f.dtype) for f in x.fields]], lambda x: pl.Struct(dict(x))),
}
_MAKERS: dict[str, Callable[..., Any]] = {"method": getattr}
_MAKERS |= {cls.__name__: make for cls, (_, make) in _SIMPLE.items()}


def encoded(value: Any, describer: Describer) -> Any:
    cls = type(value)
    if value is None or cls is bool or cls is str or (cls is int and value.bit_length() < 2000):
        return value
    if cls is not tuple and (number := describer.number_of(value)) is not None:
        return ["met", number]
    if checks.is_inscrutable(value):
        raise Indescribable("an object with this metaclass")
    if cls in _SIMPLE and (cls is not float or value == value):
        return [cls.__name__, *(encoded(part, describer) for part in _SIMPLE[cls][0](value))]
    if _is_a_record(cls):
        fields = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(cls)]
        return ["record", encoded(cls, describer), encoded(fields, describer)]
    if (parts := _parts_of(value)) is not None:
        return ["made", *(encoded(part, describer) for part in (cls, *parts))]
    if value is checks.MISSING:
        return ["named", checks.__name__, "MISSING"]
    # A user's own object is never taken by its name, since it need not be the one that is reached.
    if (name := checks.name_of(value) or _ufuncs_name(value)) and _is_a_library(name[0]):
        return ["named", *name]
    if cls is types.MethodType and _is_ours(type(owner := value.__self__)):
        return ["method", encoded(owner, describer), value.__name__]
    for constant, held in vars(sys.modules[cls.__module__]).items() if _is_ours(cls) else ():
        if held is value and constant.isupper():  # a constant of its module
            return ["named", cls.__module__, constant]
    if issubclass(cls, type) and (relative := _by_a_relative(value)) is not None:
        return relative
    raise Indescribable(f"a `{cls.__name__}`")


def _ufuncs_name(value: Any) -> tuple[str, str] | None:
    """One outside NumPy's top module does not say where it is from."""
    if type(value) is not getattr(sys.modules.get("numpy"), "ufunc", None):
        return None
    modules = (each for each in sys.modules.copy().items() if type(each[1]) is types.ModuleType)
    homes = [name for name, module in modules if vars(module).get(value.__name__) is value]
    home = min(filter(_is_a_library, homes), key=len, default=None)
    return None if home is None else (home, value.__name__)


def _by_a_relative(cls: type) -> list[Any] | None:
    """Some of a library's classes have no name to be found by, such as that of generators."""
    if not origins.can_change(cls) and _native(cls.__module__, cls.__qualname__) == [cls]:
        return ["native", cls.__module__, cls.__qualname__]
    if cls.__module__ == "pytz.tzfile" and _pytz_class(cls.__name__) is cls:
        return ["pytz", cls.__name__]
    subclasses: list[type] = type.__subclasses__(cls)
    for subclass in subclasses:
        if (
            (name := checks.name_of(subclass))
            and _is_a_library(name[0])
            and cls.__module__ == name[0]
        ):
            return ["base", *name, subclass.__mro__.index(cls)]
    return None


def _pytz_class(zone: str) -> type:
    """Each zone has one of its own, which is made when the zone is first used."""
    return type(sys.modules["pytz"].timezone(zone))


def _native(module: str, name: str) -> list[type]:
    natives = (cls for cls in object.__subclasses__() if not origins.can_change(cls))
    return [cls for cls in natives if (cls.__qualname__, cls.__module__) == (name, module)]


def _is_ours(cls: type) -> bool:
    return str(cls.__module__).startswith(f"{_OURS}.")


def _is_a_record(cls: Any) -> bool:
    is_ours = _is_ours(cls) and dataclasses.is_dataclass(cls)
    return is_ours and cls.__dataclass_params__.frozen and cls.__dataclass_params__.eq


def _parts_of(value: Any) -> Any:
    """What its class makes an equal one from, if it is a plain dtype or a simple thing of ours."""
    cls = type(value)
    if issubclass(cls, pl.DataType):
        return [] if cls.__module__.startswith("polars.") and _is_plain(value) else None
    if not _is_ours(cls) or issubclass(cls, type):
        return None
    if issubclass(cls, checks.Remade):
        return value.recipe()
    return (
        [value.value] if issubclass(cls, enum.Enum) else value if issubclass(cls, tuple) else None
    )


def _is_plain(dtype: Any) -> bool:
    try:
        return bool(type(dtype)() == dtype and repr(type(dtype)()) == repr(dtype))
    except TypeError:
        return False


def _is_a_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in (_OURS, "polars", "numpy") or origins.is_installed(origins.named(module))


def decoded(data: Any, describer: Describer) -> Any:
    """Raises, if this process lacks something that it names."""
    if type(data) is not list:
        return data
    tag, *parts = data
    if tag == "met":
        return describer.met[parts[0]]
    if tag == "named":
        return _named(*parts)
    if tag == "base":
        return _named(*parts[:2]).__mro__[parts[2]]
    if tag == "pytz":
        return _pytz_class(*parts)
    if tag == "native":
        (cls,) = _native(*parts)
        return cls
    parts = [decoded(part, describer) for part in parts]
    if tag == "record":
        return parts[0](**dict(parts[1]))
    return parts[0](*parts[1:]) if tag == "made" else _MAKERS[tag](*parts)


def _named(module: str, path: str) -> Any:
    """A package that the program has not imported is not imported for it."""
    package = module.partition(".")[0]
    if package == _OURS and module not in (*_SELF_CONTAINED, *_RECORDS):
        origins.load_compiler(module)
    elif package in (_OURS, "numpy") or origins.is_standard(package):
        importlib.import_module(module)
    return checks.at(sys.modules[module], path)
