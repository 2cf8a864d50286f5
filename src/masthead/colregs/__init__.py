"""The International Regulations for Preventing Collisions at Sea, as data and pure functions."""

from masthead.colregs.advice import Advice, Alteration, Branch, advise
from masthead.colregs.catalogue import Rig, rig
from masthead.colregs.lamps import Color, Lamp, Role, View, view_of
from masthead.colregs.steering import Duty, Manoeuvre
from masthead.colregs.vessels import Gear, Status, Vessel, variants

__all__ = [
    "Advice",
    "Alteration",
    "Branch",
    "Color",
    "Duty",
    "Gear",
    "Lamp",
    "Manoeuvre",
    "Rig",
    "Role",
    "Status",
    "Vessel",
    "View",
    "advise",
    "rig",
    "variants",
    "view_of",
]
