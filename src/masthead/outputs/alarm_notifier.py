"""Runs `alarms.command` for each alarm that is raised. It prints nothing on the calling thread."""

import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from masthead.errors import describe_error
from masthead.pipeline.sink import Sighting
from masthead.report import Alarm, Report

COMMAND_TIMEOUT_S = 60.0
_MAX_LINE_LENGTH = 4096
_OUTPUT_TIMEOUT_S = 0.5  # a program that the command left running may keep its pipe open


def list_raised_alarms(report: Report) -> list[Alarm]:
    """Return the alarms raised or escalated since the previous report that the sink received."""
    return [e.alarm for e in report.events if e.event in ("alarm_raised", "alarm_escalated")]


def validate_command(command: Sequence[str]) -> None:
    """Raise ValueError if `command` is not empty, and its program cannot be executed."""
    if command and not shutil.which(command[0]):
        raise ValueError(f"alarms.command: the program '{command[0]}' is missing or not executable")


class AlarmNotifier:
    """Starts `command` and does not wait for it. `on_error` gets a message when it fails.

    `close` waits at most `close_timeout_s` for running commands, and does not kill them.
    """

    name, uses_image = "the alarm command", False

    def __init__(
        self,
        command: Sequence[str],
        on_error: Callable[[str], None],
        close_timeout_s: float = COMMAND_TIMEOUT_S,
    ) -> None:
        self._command, self._on_error, self._close_timeout_s = command, on_error, close_timeout_s
        self._threads: list[threading.Thread] = []
        self.fault: str | None = None  # of the last run that ended

    def write(self, sighting: Sighting) -> None:
        report = sighting.report
        for alarm in list_raised_alarms(report):
            message = json.dumps(vars(alarm) | {"source": report.source, "utc": report.utc})
            try:
                # An inherited stream that is blocked or closed would stop the command too.
                process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    errors="replace",
                )
            except (OSError, ValueError) as error:
                thread = _start_thread(self._record_result, describe_error(error))
            else:
                thread = _start_thread(self._supervise_process, process, message)
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def close(self) -> None:
        deadline_s = time.monotonic() + self._close_timeout_s
        for thread in self._threads:
            thread.join(max(deadline_s - time.monotonic(), 0))

    def _supervise_process(self, process: subprocess.Popen[str], message: str) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        forwarder = _start_thread(_forward_output, process.stdout)
        with suppress(OSError), process.stdin:  # the command need not read it
            process.stdin.write(f"{message}\n")
        try:
            status = process.wait(COMMAND_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            process.kill()
            self._record_result(f"it was stopped after {COMMAND_TIMEOUT_S:g} s")
            process.wait()
        else:
            self._record_result(f"it ended with status {status}" if status else None)
        forwarder.join(_OUTPUT_TIMEOUT_S)

    def _record_result(self, fault: str | None) -> None:
        self.fault = fault
        if fault:
            self._on_error(f"the alarm command failed: {fault}")


def _start_thread[*Arguments](
    function: Callable[[*Arguments], None], *arguments: *Arguments
) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _forward_output(pipe: IO[str]) -> None:
    """Copy `pipe` to standard error, where it stays out of the reports."""
    with pipe:
        while line := pipe.readline(_MAX_LINE_LENGTH):
            with suppress(OSError, ValueError):
                sys.stderr.write(line)
