import os
import queue
import socket
import sys
import termios
import threading
import time
from contextlib import closing, suppress

import pytest

from masthead.nmea import transports, udp
from masthead.nmea.transports import Address, LineReader, LineWriter

LINE = "$IIHDT,10.0,T*13"
TIMEOUT_S = 20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's UDP semantics")


class QueueSink:
    def __init__(self):
        self.lines, self.connections, self.dropped_count = queue.Queue(), queue.Queue(), 0
        self.put_line, self.set_connection = self.lines.put, self.connections.put

    def count_dropped(self, count):
        self.dropped_count += count

    def get_connections(self, count):
        return [self.connections.get(timeout=TIMEOUT_S) for _ in range(count)]


@pytest.fixture(autouse=True)
def _short_intervals(monkeypatch):
    monkeypatch.setattr(transports, "RETRY_INTERVAL_S", 0.02)
    monkeypatch.setattr(transports, "POLL_INTERVAL_S", 0.02)


@pytest.fixture
def sink():
    return QueueSink()


@pytest.fixture
def udp_port():
    with bind_socket(socket.SOCK_DGRAM) as sock:
        return sock.getsockname()[1]


@pytest.fixture
def udp_sender():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        yield sock


def bind_socket(socket_type=socket.SOCK_STREAM):
    sock = socket.socket(type=socket_type)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    sock.bind(("127.0.0.1", 0))
    sock.settimeout(TIMEOUT_S)
    return sock


def get_address(scheme, sock):
    return Address.parse(f"{scheme}://127.0.0.1:{sock.getsockname()[1]}", output=True)


def send_until_received(received, send):
    """Call `send` until the queue `received` has an item, since the peer may not be ready."""
    for _ in range(400):
        send()
        with suppress(queue.Empty):
            return received.get(timeout=0.05)
    return None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tcp://plotter.example:10110", ("tcp", "plotter.example", 10110)),
        ("udp://[::1]:2000", ("udp", "::1", 2000)),
        ("serial:/dev/ttyUSB0?baud=38400", ("serial", "/dev/ttyUSB0", 38400)),
        ("/dev/ttyUSB0", ("serial", "/dev/ttyUSB0", 4800)),
        ("serial:COM3", ("serial", "COM3", 4800)),
        ("serial:COM3?baud=9600&checksum=optional", ("serial", "COM3", 9600, True)),
        ("tcp://plotter.example:1?checksum=optional", ("tcp", "plotter.example", 1, True)),
    ],
)
def test_address_is_parsed(text, expected):
    assert Address.parse(text) == Address(text, *expected)


@pytest.mark.parametrize(
    "text",
    [
        *("tcp://a", "tcp://a:x", "ftp://a:1", "serial:", "serial:a?bud=1", "tcp-server://a:1"),
        *("serial:a?baud", "tcp://a:1?checksum=no", "udp://a:1?chksum=optional"),
    ],
)
def test_invalid_address_error_lists_schemes(text):
    with pytest.raises(ValueError, match="tcp://HOST:PORT"):
        Address.parse(text)


def test_tcp_joins_chunks_and_reconnects_after_a_close_or_a_silence(monkeypatch, sink):
    monkeypatch.setattr(transports, "IDLE_TIMEOUT_S", 0.5)
    with bind_socket() as server:
        server.listen()
        with closing(LineReader(get_address("tcp", server), sink)):
            server.accept()[0].close()
            with server.accept()[0], server.accept()[0] as after_silence:
                after_silence.sendall(LINE[:5].encode())
                after_silence.sendall(f"{LINE[5:]}\r\n".encode())
                assert sink.lines.get(timeout=TIMEOUT_S) == LINE
    assert sink.get_connections(4) == ["connected", "closed", "connected", "connected"]


@pytest.mark.parametrize(("query", "line"), [("", LINE), ("?checksum=optional", "$IIHDT,10.0,T")])
def test_udp_needs_no_line_ending(sink, udp_port, udp_sender, query, line):
    with closing(LineReader(Address.parse(f"udp://127.0.0.1:{udp_port}{query}"), sink)):
        assert sink.get_connections(1) == ["listening"]
        udp_sender.sendto(line.encode(), ("127.0.0.1", udp_port))
        assert sink.lines.get(timeout=TIMEOUT_S) == line


@linux_only
@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_second_udp_reader_does_not_take_the_feed(sink, udp_port, udp_sender, caplog, host):
    address, second_sink = Address.parse(f"udp://{host}:{udp_port}"), QueueSink()
    with closing(LineReader(address, sink)):
        assert sink.get_connections(1) == ["listening"]
        with closing(LineReader(address, second_sink)):
            assert second_sink.get_connections(1) == ["closed"]
            udp_sender.sendto(LINE.encode(), ("127.0.0.1", udp_port))
            assert sink.lines.get(timeout=TIMEOUT_S) == LINE
    assert second_sink.lines.empty()
    assert "another program has this port" in caplog.text


@linux_only
def test_two_udp_readers_both_receive_broadcasts(sink, udp_port, udp_sender):
    address, second_sink = Address.parse(f"udp://0.0.0.0:{udp_port}"), QueueSink()
    with closing(LineReader(address, sink)):
        sink.get_connections(1)
        with closing(LineReader(address, second_sink)):
            second_sink.get_connections(1)
            udp_sender.sendto(LINE.encode(), ("127.255.255.255", udp_port))
            assert [s.lines.get(timeout=TIMEOUT_S) for s in (sink, second_sink)] == [LINE, LINE]
            assert second_sink.get_connections(1) == ["listening"]


@linux_only
def test_datagrams_that_the_kernel_drops_are_counted(monkeypatch, sink, udp_port, udp_sender):
    monkeypatch.setattr(udp, "RECEIVE_BUFFER_BYTES", 4096)
    flood_sent, endpoint = threading.Event(), ("127.0.0.1", udp_port)
    sink.put_line = lambda line: (flood_sent.wait(TIMEOUT_S), sink.lines.put(line))
    with closing(LineReader(Address.parse(f"udp://127.0.0.1:{udp_port}"), sink)):
        sink.get_connections(1)
        for _ in range(500):
            udp_sender.sendto(LINE.encode(), endpoint)
        flood_sent.set()
        sent_count = 500
        # The kernel reports its count with the next datagram that it does deliver.
        while sink.lines.qsize() + sink.dropped_count != sent_count < 900:
            udp_sender.sendto(LINE.encode(), endpoint)
            sent_count += 1
            time.sleep(0.05)
    assert sink.dropped_count > 400
    assert sink.lines.qsize() + sink.dropped_count == sent_count


def test_serial_port_reads_and_writes(sink):
    controller, device = os.openpty()
    address = Address.parse(f"serial:{os.ttyname(device)}?baud=38400")
    with closing(LineReader(address, sink)):
        data = f"{LINE}\r\n".encode()
        assert send_until_received(sink.lines, lambda: os.write(controller, data)) == LINE
    with closing(LineWriter(address)) as writer, os.fdopen(controller, "rb") as output:
        writer.send_lines(["out"])
        assert b"out\r\n" in output
    os.close(device)


def test_serial_port_is_reopened_after_a_drain_error(monkeypatch):
    attempts = queue.Queue()

    def fail_to_drain(_):
        attempts.put("tried")
        raise termios.error(5, "Input/output error")

    monkeypatch.setattr(termios, "tcdrain", fail_to_drain)
    controller, device = os.openpty()
    with closing(LineWriter(Address.parse(f"serial:{os.ttyname(device)}"))) as writer:
        for _ in range(2):
            assert send_until_received(attempts, lambda: writer.send_lines(["out"])) == "tried"
    os.close(controller)
    os.close(device)


def test_udp_and_tcp_writers_send_lines():
    with (
        bind_socket(socket.SOCK_DGRAM) as plotter,
        closing(LineWriter(get_address("udp", plotter))) as writer,
    ):
        writer.send_lines([LINE])
        assert plotter.recv(99) == f"{LINE}\r\n".encode()
    with bind_socket() as plotter:
        plotter.listen()
        with (
            closing(LineWriter(get_address("tcp", plotter))) as writer,
            plotter.accept()[0] as peer,
        ):
            writer.send_lines([LINE])
            assert peer.recv(99) == f"{LINE}\r\n".encode()


def test_tcp_server_sends_to_a_client(sink):
    with (
        bind_socket() as reserved,
        closing(LineWriter(get_address("tcp-server", reserved))) as writer,
        closing(LineReader(get_address("tcp", reserved), sink)),
    ):
        assert send_until_received(sink.lines, lambda: writer.send_lines([LINE])) == LINE


def test_repeated_connection_error_is_logged_once(sink, caplog):
    with (
        bind_socket() as not_listening,
        closing(LineReader(get_address("tcp", not_listening), sink)),
    ):
        assert sink.get_connections(3) == ["closed"] * 3
    assert [text.partition(": ")[2] for text in caplog.messages] == [
        "Connection refused; trying again"
    ]
