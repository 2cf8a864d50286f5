"""A UDP listener that never takes another program's datagrams, and counts those that it loses."""

import errno
import socket
import sys
from contextlib import ExitStack, suppress
from ipaddress import IPv4Network
from typing import Self

RECEIVE_BUFFER_BYTES, _MAX_DATAGRAM_BYTES = 1 << 22, 65536
# Linux then adds to each datagram the number that it has dropped. Python has no name for it.
_SO_RXQ_OVFL = 40


class DatagramListener:
    """Binds `endpoint`, or if that port is in use, only its broadcast addresses.

    Programs that share a port all get its broadcasts, but only the last to bind gets the rest.
    """

    def __init__(self, endpoint: tuple[str, int], family: socket.AddressFamily) -> None:
        self._stack, self._family = ExitStack(), family
        self._dropped_counts: dict[socket.socket, int] = {}
        self.sockets: list[socket.socket] = []
        self.is_broadcast_only = False
        try:
            self._bind_socket(endpoint, is_shared=False)
        except OSError as error:
            if error.errno == errno.EADDRINUSE and family == socket.AF_INET:
                self.is_broadcast_only = True
                for host in _list_broadcast_addresses(endpoint[0]):
                    with suppress(OSError):
                        self._bind_socket((host, endpoint[1]), is_shared=True)
            if not self.sockets:
                self._stack.close()
                if self.is_broadcast_only:
                    raise OSError("another program has this port") from error
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _bind_socket(self, endpoint: tuple[str, int], *, is_shared: bool) -> None:
        sock = self._stack.enter_context(socket.socket(self._family, socket.SOCK_DGRAM))
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, is_shared)
        sock.bind(endpoint)
        # A plotter on this computer may start later, and listen to the same broadcasts.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        if sys.platform == "linux":
            sock.setsockopt(socket.SOL_SOCKET, _SO_RXQ_OVFL, 1)
        self.sockets.append(sock)

    def receive_datagram(self, sock: socket.socket) -> tuple[bytes, int]:
        """Return the next datagram of `sock`, and how many were dropped since the previous one."""
        if sys.platform != "linux":
            return sock.recv(_MAX_DATAGRAM_BYTES), 0
        datagram, ancillary, _, _ = sock.recvmsg(_MAX_DATAGRAM_BYTES, socket.CMSG_SPACE(4))
        previous_count = self._dropped_counts.get(sock, 0)
        total_count = (
            int.from_bytes(ancillary[0][2], sys.byteorder) if ancillary else previous_count
        )
        self._dropped_counts[sock] = total_count
        return datagram, (total_count - previous_count) % 2**32


def _list_broadcast_addresses(host: str) -> set[str]:
    """Return this computer's broadcast addresses that a socket bound to `host` would receive."""
    import psutil

    addresses = {"255.255.255.255"} | {
        str(IPv4Network((address.address, address.netmask), strict=False).broadcast_address)
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family == socket.AF_INET
        and address.netmask
        # A point-to-point network's highest address is a host's.
        and IPv4Network((0, address.netmask)).prefixlen < 31
    }
    return addresses if host == "0.0.0.0" else addresses & {host}
