"""The `masthead` command, in a process whose inference or wall clock fails on a signal.

SIGUSR1 makes every OpenVINO inference raise. SIGUSR2 steps the wall clock back by a day.
"""

import signal
import sys
import time

from masthead.cli.main import app

CLOCK_STEP_S = -86_400


def break_inference(*_: object) -> None:
    def raise_error(*_: object, **__: object) -> None:
        raise RuntimeError("injected inference failure")

    sys.modules["openvino"].InferRequest.infer = raise_error


def install_steppable_clock() -> None:
    read_time_s, offset_s = time.time, 0

    def step_clock(*_: object) -> None:
        nonlocal offset_s
        offset_s += CLOCK_STEP_S

    time.time = lambda: read_time_s() + offset_s
    time.time_ns = lambda: round(time.time() * 1e9)
    signal.signal(signal.SIGUSR2, step_clock)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, break_inference)
    install_steppable_clock()
    app()
