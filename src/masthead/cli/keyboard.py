"""Acknowledges alarms from the terminal."""

import os
import re
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING

from masthead.errors import print_error
from masthead.report import Acknowledgement

if TYPE_CHECKING:
    from masthead.lookout import Lookout

_LINE_PATTERN = re.compile(rb"(?:(?P<contact>\d+)|a(?:larm)?\s*(?P<alarm>-?\d+))?", re.IGNORECASE)
_USAGE = "Enter acknowledges all alarms, '3' those of contact 3, and 'a3' only ALARM 3"


def start_keyboard_listener(lookout: Lookout) -> None:
    """Acknowledge the alarms that each typed line selects, if standard input is a terminal."""
    if not sys.stdin.isatty():
        return
    if hasattr(signal, "SIGTTIN"):
        # Using the terminal from a background job would otherwise suspend the process.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    threading.Thread(target=_read_lines, args=(sys.stdin.fileno(), lookout), daemon=True).start()


def parse_selection(line: bytes) -> Acknowledgement | None:
    """Return the selection in `line`: empty, a contact's id, or "a" and an alarm's id."""
    if not (match := _LINE_PATTERN.fullmatch(line.strip())):
        return None
    return Acknowledgement(**{key: int(text) for key, text in match.groupdict().items() if text})


def _read_lines(descriptor: int, lookout: Lookout) -> None:
    while True:
        try:
            line = os.read(descriptor, 256)
        except OSError:  # the process is in the background
            time.sleep(1)
            continue
        if not line:
            return
        if (selection := parse_selection(line)) is None:
            print_error(_USAGE)
        else:
            lookout.acknowledge(selection.contact, alarm=selection.alarm)
