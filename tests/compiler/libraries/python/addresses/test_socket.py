"""The functions of `socket` that only read text, against CPython."""

import socket
import struct

from tests.helpers import check


def test_addresses_as_numbers(engine):
    def following(text):
        (number,) = struct.unpack("!I", socket.inet_aton(text))
        return socket.inet_ntoa(struct.pack("!I", number + 1))

    check(following, ["10.0.0.255", "0.0.0.0", "010.1.1.1", "1.2"], reruns=2)
