"""The conversions of `time`. Whatever reads the clock is impure."""

from __future__ import annotations

import functools
import re
import time
from datetime import datetime
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.types.times import time_formats, zones
from polars_gpu_udf.compiler.types.times.dates import TimeTuple
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value

_stands_for = functools.partial(function, inlined=True, folds=False)


@operation()
def given_seconds(t: Translator, seconds: Value, /) -> Value:
    zones.local(t)  # its leap seconds would count even in UTC
    t.give_up_if(seconds.is_(kinds.NONE))  # it means now
    return dispatch.invoke(t, kernel.whole_seconds, seconds)


@operation()
def naive_moment(t: Translator, fields: Value, /) -> Value:
    """Of a `struct_time` that the function made, whose fields therefore agree."""
    if fields.cls is not TimeTuple:
        wrong_type(t, fields, "a `struct_time`")
    return dispatch.invoke(t, datetime, *fields.items[:6])


@operation()
def plain_template(t: Translator, template: Value, /) -> Value:
    """One that means the same here as to `datetime`."""
    text = time_formats.expanded(t, strings.constant(t, template, "the format"))
    if {"%f", "%z", "%Z"} & set(re.findall("%.", text)):
        raise Unsupported(f"the format {text!r} in the `time` module")
    return template


@_stands_for(time.gmtime)
def gmtime(seconds: Any, /) -> Any:
    return datetime.utcfromtimestamp(given_seconds(seconds)).utctimetuple()


@_stands_for(time.localtime)
def localtime(seconds: Any, /) -> Any:
    moment = datetime.fromtimestamp(given_seconds(seconds))
    return kernel.with_summer_time(moment.timetuple(), None)


@_stands_for(time.mktime)
def mktime(fields: Any, /) -> Any:
    moment = naive_moment(fields)
    seconds = moment.timestamp()
    if fields.tm_isdst != -1 or seconds != moment.replace(fold=1).timestamp() or seconds == -1:
        kernel.give_up()  # C libraries differ on those
    return seconds


@_stands_for(time.strftime)
def strftime(template: Any, fields: Any, /) -> Any:
    return naive_moment(fields).strftime(plain_template(template))


@_stands_for(time.strptime)
def strptime(text: Any, template: Any, /) -> Any:
    try:
        moment = datetime.strptime(text, fitting_template(template))
    except ValueError:
        if "60" in text or "61" in text:  # it takes leap seconds
            kernel.give_up()
        raise
    return moment.timetuple()


@operation()
def fitting_template(t: Translator, template: Value, /) -> Value:
    """`time.strptime` keeps a weekday that contradicts the date, and 29 February without a year."""
    found = set(re.findall("%(.)", kinds.known(plain_template(t, template))))
    if found & set("aAuwjcx") or ("d" in found and not found & set("yY")):
        raise Unsupported(f"the format {kinds.known(template)!r} in `time.strptime`")
    return template


@_stands_for(time.asctime)
def asctime(fields: Any, /) -> Any:
    moment = naive_moment(fields)
    return moment.ctime() if moment.year >= 1000 else kernel.give_up()


@_stands_for(time.ctime)
def ctime(seconds: Any, /) -> Any:
    return time.asctime(time.localtime(seconds))
