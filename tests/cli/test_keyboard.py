import os
import pty
import queue
import signal
from types import SimpleNamespace

from masthead.cli.keyboard import start_keyboard_listener


def test_typed_lines_select_all_alarms_a_contact_or_one_alarm(monkeypatch, capsys):
    keyboard, terminal = pty.openpty()
    selections = queue.SimpleQueue()
    lookout = SimpleNamespace(acknowledge=lambda contact, alarm: selections.put((contact, alarm)))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: True, fileno=lambda: terminal))
    start_keyboard_listener(lookout)
    os.write(keyboard, b"\n3\n0\na\na3x\na3\nALARM -1\na0\n\x04")
    expected = [(None, None), (3, None), (0, None), (None, 3), (None, -1), (None, 0)]
    assert [selections.get(timeout=20) for _ in expected] == expected
    assert capsys.readouterr().err.count("Enter acknowledges all") == 2
