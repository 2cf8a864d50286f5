"""A clip and NMEA feeds in which collision courses begin on request."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import cv2
import numpy as np

from masthead.arrays import ImageArray
from masthead.simulation.instruments import Craft, generate_nmea

RATE_HZ = 4
EMPTY_S, APPROACH_S = 2, 40  # the clip shows an empty night sea, and then a vessel
FIRST_MMSI, SECOND_MMSI = 235000001, 235000002
_SPEED_KN = 10


def generate_images() -> Iterator[ImageArray]:
    """Yield the clip. Its vessel shows a port sidelight, and grows on a steady bearing."""
    rng = np.random.default_rng(0)
    for index in range((EMPTY_S + APPROACH_S) * RATE_HZ):
        image = rng.normal(12, 3, (240, 320, 3)).clip(0, 255).astype(np.uint8)
        if (time_s := index / RATE_HZ - EMPTY_S) >= 0:
            size_px = round(25 + 2.5 * time_s)
            cv2.circle(image, (220 - size_px // 3, 160 - size_px), 5, (255,) * 3, -1, cv2.LINE_AA)
            cv2.circle(image, (220 + size_px // 3, 160), 5, (255, 30, 30), -1, cv2.LINE_AA)
        yield image


class AisTraffic:
    """Own ship is stopped. Two vessels out of the camera's view are leaving, until they turn."""

    def __init__(self) -> None:
        self._start_s = time.monotonic()
        self._turn_times_s = {FIRST_MMSI: math.inf, SECOND_MMSI: math.inf}

    def turn_vessel(self, mmsi: int) -> None:
        """Put the vessel `mmsi` on a collision course, from now."""
        self._turn_times_s[mmsi] = time.monotonic() - self._start_s

    def generate_lines(self) -> Iterator[str]:
        """Yield the sentences from now on, each when it is due."""
        connected_s = time.monotonic() - self._start_s
        for time_s, line in generate_nmea(self._get_traffic, 3600):
            if time_s >= connected_s:
                time.sleep(max(self._start_s + time_s - time.monotonic(), 0))
                yield line

    def _get_traffic(self, time_s: float) -> tuple[Craft, list[Craft]]:
        vessels = []
        for (mmsi, turn_s), bearing_deg in zip(self._turn_times_s.items(), (150, 240), strict=True):
            range_nm = 1.2 + (min(time_s, turn_s) - max(time_s - turn_s, 0)) * _SPEED_KN / 3600
            vessels.append(
                Craft(
                    north_nm=range_nm * math.cos(math.radians(bearing_deg)),
                    east_nm=range_nm * math.sin(math.radians(bearing_deg)),
                    course_deg=(bearing_deg + 180 * (time_s >= turn_s)) % 360,
                    speed_kn=_SPEED_KN,
                    mmsi=mmsi,
                    ais_interval_s=1,
                )
            )
        return Craft(north_nm=0, east_nm=0, course_deg=0, speed_kn=0), vessels


class NmeaServer:
    """Serves the lines of `traffic` that `is_selected` accepts, over loopback TCP."""

    def __init__(self, traffic: AisTraffic, is_selected: Callable[[str], bool]) -> None:
        self._traffic, self._is_selected = traffic, is_selected
        self._server = socket.create_server(("127.0.0.1", 0))
        self._is_stopped = False
        self.address = f"tcp://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._serve_clients, daemon=True).start()

    def stop_serving(self) -> None:
        """Drop the connection and refuse new ones. The port stays reserved until `close`."""
        self._is_stopped = True
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.stop_serving()
        self._server.close()

    def _serve_clients(self) -> None:
        while not self._is_stopped:
            with suppress(OSError), self._server.accept()[0] as client:
                for line in filter(self._is_selected, self._traffic.generate_lines()):
                    if self._is_stopped:
                        return
                    client.sendall(f"{line}\r\n".encode())
