"""Masthead: a camera lookout for ships."""

from importlib import import_module
from typing import TYPE_CHECKING

from masthead.errors import InputError, MastheadError
from masthead.report import Alarm, AlarmEvent, Candidate, Contact, Light, OwnShip, Report

__all__ = [
    "Alarm",
    "AlarmEvent",
    "Candidate",
    "Contact",
    "InputError",
    "Light",
    "Lookout",
    "MastheadError",
    "OwnShip",
    "Report",
    "Session",
    "Sighting",
]

if TYPE_CHECKING:
    from masthead.lookout import Lookout
    from masthead.pipeline.session import Session
    from masthead.pipeline.sink import Sighting
else:
    # Imported on demand, so that `masthead.colregs` and `--help` load no video or vision library.
    # A type checker must not see `__getattr__`, or it would accept any name.
    _LAZY_MODULES = {
        "Lookout": "masthead.lookout",
        "Session": "masthead.pipeline.session",
        "Sighting": "masthead.pipeline.sink",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY_MODULES[name]), name)
