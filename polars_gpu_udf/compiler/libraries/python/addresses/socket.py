"""`socket`'s conversions of an IPv4 address. All that reaches a network is impure."""

from __future__ import annotations

import socket
from ipaddress import IPv4Address
from typing import Any

from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function


@function(socket.inet_aton, inlined=True)
def inet_aton(text: Any, /) -> Any:
    try:
        return IPv4Address(kernel.as_text(text)).packed
    except ValueError:
        kernel.give_up()  # the C library takes more forms


@function(socket.inet_ntoa, inlined=True)
def inet_ntoa(packed: Any, /) -> Any:
    if not isinstance(packed, bytes) or len(packed) != 4:
        kernel.give_up()
    return f"{packed[0]}.{packed[1]}.{packed[2]}.{packed[3]}"
