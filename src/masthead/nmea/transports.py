"""Connections that carry NMEA: TCP, UDP and serial. Each is retried indefinitely."""

import logging
import select
import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self
from urllib.parse import parse_qsl, urlsplit

from masthead.nmea.sentences import split_lines
from masthead.nmea.udp import DatagramListener

if TYPE_CHECKING:
    from serial import Serial

    from masthead.nmea.links import Connection

RETRY_INTERVAL_S, POLL_INTERVAL_S, CONNECT_TIMEOUT_S = 1.0, 0.2, 3.0
# A silent connection is reopened after this long, in case its peer has hung or restarted.
IDLE_TIMEOUT_S = 30.0
# A peer that loses power closes nothing. These keepalive probes find that out in about 10 s.
_KEEPALIVE_OPTIONS = {"TCP_KEEPIDLE": 4, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}
STANDARD_BAUD = 4800
_INPUT_FORMS = (
    "tcp://HOST:PORT, udp://HOST:PORT or serial:DEVICE?baud=4800, "
    "with the option checksum=optional for a sender that has none"
)
_OUTPUT_FORMS = (
    "tcp://HOST:PORT, udp://HOST:PORT, tcp-server://HOST:PORT or serial:DEVICE?baud=4800"
)
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    text: str
    scheme: str
    host_or_device: str
    port_or_baud: int
    allow_unchecked: bool = False  # accept sentences that have no checksum

    @staticmethod
    def is_address(text: str) -> bool:
        """Return whether `text` is meant as an address rather than as the path of a log."""
        return "://" in text or text.startswith(("serial:", "/dev/tty", "/dev/serial/"))

    @classmethod
    def parse(cls, text: str, *, output: bool = False) -> Self:
        """Return the input or `output` address in `text`. Raise ValueError if it is invalid."""
        with suppress(ValueError, KeyError):
            parts = urlsplit(text.strip())
            options = dict(parse_qsl(parts.query, keep_blank_values=True))
            checksum = "required" if output else options.pop("checksum", "required")
            allow_unchecked = {"required": False, "optional": True}[checksum]
            schemes = ("tcp", "udp", "tcp-server") if output else ("tcp", "udp")
            if parts.scheme == "serial" or text.startswith("/dev/"):
                baud = int(options.pop("baud", STANDARD_BAUD))
                if baud > 0 and not options and (device := parts.netloc + parts.path):
                    return cls(text, "serial", device, baud, allow_unchecked)
            elif parts.scheme in schemes and parts.hostname and parts.port and not options:
                return cls(text, parts.scheme, parts.hostname, parts.port, allow_unchecked)
        forms = _OUTPUT_FORMS if output else _INPUT_FORMS
        raise ValueError(f"'{text}' is not an NMEA address: give {forms}")

    @property
    def endpoint(self) -> tuple[str, int]:
        return self.host_or_device, self.port_or_baud

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host_or_device else socket.AF_INET

    def open_serial_port(self) -> Serial:
        from serial import Serial

        return Serial(*self.endpoint, timeout=POLL_INTERVAL_S, write_timeout=5)


class _Transport:
    """Runs `_run_connection` on a thread, again whenever it ends, until closed."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._closed = threading.Event()
        self._error_message: str | None = None
        self._thread = threading.Thread(target=self._run_with_retries, daemon=True)
        self._thread.start()

    def _run_with_retries(self) -> None:
        while not self._closed.is_set():
            try:
                self._run_connection()
            except Exception as error:  # an unplugged serial port raises no OSError
                self._handle_error(getattr(error, "strerror", None) or str(error))
                self._closed.wait(RETRY_INTERVAL_S)

    def _handle_error(self, message: str) -> None:
        if message != self._error_message:
            _logger.warning("%s: %s; trying again", self._address.text, message)
        self._error_message = message

    def _run_connection(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._closed.set()
        self._thread.join(1)


class LineSink(Protocol):
    """What a LineReader reports to. Its methods are called on the reader's thread."""

    def put_line(self, line: str) -> None: ...

    def set_connection(self, connection: Connection) -> None: ...

    def count_dropped(self, count: int) -> None: ...


class LineReader(_Transport):
    """Passes each line from `address` to `sink` as it arrives."""

    def __init__(self, address: Address, sink: LineSink) -> None:
        self._sink = sink
        self._has_broadcasts = False
        super().__init__(address)

    def _handle_error(self, message: str) -> None:
        self._sink.set_connection("closed")
        super()._handle_error(message)

    def _run_connection(self) -> None:
        readers = {"serial": self._read_serial, "udp": self._read_udp, "tcp": self._read_tcp}
        for line in split_lines(readers[self._address.scheme]()):
            self._error_message = None
            self._sink.put_line(line)

    def _read_serial(self) -> Iterator[bytes]:
        with self._address.open_serial_port() as port:
            self._sink.set_connection("listening")
            while not self._closed.is_set():
                yield port.read(port.in_waiting or 1)

    def _read_udp(self) -> Iterator[bytes]:
        with DatagramListener(self._address.endpoint, self._address.family) as listener:
            # Whether the feed is a broadcast is unknown until a datagram of it arrives.
            if listener.is_broadcast_only and not self._has_broadcasts:
                self._handle_error("another program has this port, so only broadcasts can arrive")
            else:
                self._sink.set_connection("listening")
            # When idle it binds again, in case the other program has released the port.
            for sock in self._wait_until_readable(
                listener.sockets, stop_when_idle=listener.is_broadcast_only
            ):
                datagram, dropped_count = listener.receive_datagram(sock)
                self._has_broadcasts = listener.is_broadcast_only
                self._sink.set_connection("listening")
                if dropped_count:
                    self._sink.count_dropped(dropped_count * max(datagram.count(b"\n"), 1))
                # Some senders end no line, and others split a stream at any byte.
                is_complete = datagram[-3:-2] == b"*" or (
                    datagram[:1] in (b"$", b"!")
                    and self._address.allow_unchecked
                    and b"\n" not in datagram
                )
                yield datagram + b"\n" * is_complete

    def _read_tcp(self) -> Iterator[bytes]:
        with socket.create_connection(self._address.endpoint, CONNECT_TIMEOUT_S) as sock:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE_OPTIONS.items():
                if hasattr(socket, name):
                    sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
            self._sink.set_connection("connected")
            for _ in self._wait_until_readable([sock], stop_when_idle=True):
                if not (chunk := sock.recv(65536)):
                    raise ConnectionError("the connection was closed")
                yield chunk

    def _wait_until_readable(
        self, sockets: list[socket.socket], *, stop_when_idle: bool
    ) -> Iterator[socket.socket]:
        """Yield each of `sockets` whenever it has data, until closed or idle for IDLE_TIMEOUT_S."""
        idle_s = 0.0
        while not self._closed.is_set() and not (stop_when_idle and idle_s > IDLE_TIMEOUT_S):
            readable, _, _ = select.select(sockets, [], [], POLL_INTERVAL_S)
            idle_s = 0 if readable else idle_s + POLL_INTERVAL_S
            yield from readable


class LineWriter(_Transport):
    """Sends lines to `address` without blocking. On a slow link, newer batches replace older."""

    def __init__(self, address: Address) -> None:
        self._batches: deque[list[str]] = deque(maxlen=2)
        self._has_batches = threading.Event()
        self.fault: str | None = None  # why the link is down
        super().__init__(address)

    def send_lines(self, lines: list[str]) -> None:
        self._batches.append(lines)
        self._has_batches.set()

    def _handle_error(self, message: str) -> None:
        self.fault = self.fault or f"{self._address.text}: {message}"
        super()._handle_error(message)

    def _dequeue_lines(self) -> Iterator[bytes]:
        self.fault = None
        while not self._closed.is_set() or self._batches:
            self._has_batches.wait(POLL_INTERVAL_S)
            self._has_batches.clear()
            while self._batches:
                yield from (f"{line}\r\n".encode() for line in self._batches.popleft())

    def _run_connection(self) -> None:
        address = self._address
        if self._error_message:
            self._batches.clear()  # they went stale during the outage
        if address.scheme == "serial":
            with address.open_serial_port() as port:
                for line in self._dequeue_lines():
                    port.write(line)
                    port.flush()  # or stale lines would accumulate in the driver's buffer
        elif address.scheme == "udp":
            with socket.socket(address.family, socket.SOCK_DGRAM) as sock:
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                for line in self._dequeue_lines():
                    sock.sendto(line, address.endpoint)
        elif address.scheme == "tcp":
            with socket.create_connection(address.endpoint, CONNECT_TIMEOUT_S) as sock:
                for line in self._dequeue_lines():
                    sock.sendall(line)
        else:
            with socket.create_server(address.endpoint, family=address.family) as server:
                self._serve_clients(server)

    def _serve_clients(self, server: socket.socket) -> None:
        server.setblocking(False)
        clients: set[socket.socket] = set()
        for line in self._dequeue_lines():
            with suppress(BlockingIOError):
                while True:
                    clients.add(server.accept()[0])
            for client in list(clients):
                try:
                    client.setblocking(False)
                    client.sendall(line)
                except OSError:  # it has disconnected, or does not read
                    clients.remove(client)
                    client.close()
        for client in clients:
            client.close()
