"""Tells systemd that the watch is making progress, with the sd_notify protocol."""

import math
import os
import socket
import time
from contextlib import suppress

NOTIFY_INTERVAL_S = 1.0


class Watchdog:
    """Sends datagrams to $NOTIFY_SOCKET, if that is set. No method blocks or raises."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        # A leading "@" stands for Linux's abstract socket namespace.
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._last_notified_s = -math.inf

    def notify_progress(self) -> None:
        """Reset the watchdog's timer, and report readiness. Call it for each report."""
        if time.monotonic() - self._last_notified_s >= NOTIFY_INTERVAL_S:
            self._last_notified_s = time.monotonic()
            self._send_message(b"READY=1\nWATCHDOG=1")

    def _send_message(self, message: bytes) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message, socket.MSG_DONTWAIT, self._address)
