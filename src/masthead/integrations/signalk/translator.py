"""Translates Signal K updates to NMEA sentences.

Both feeds then share one set of trackers, so that a vessel in both is one track, and one recorder.
"""

from masthead.config.settings import NmeaSettings
from masthead.integrations.signalk.deltas import SELF, Update
from masthead.integrations.signalk.navigation_state import NavigationStateTracker
from masthead.integrations.signalk.own_ship import OwnShipTranslator
from masthead.integrations.signalk.traffic import TrafficTranslator


class DeltaTranslator:
    """Holds the state of one connection."""

    def __init__(self, settings: NmeaSettings) -> None:
        self.navigation_state = NavigationStateTracker()
        self._own_ship, self._traffic = OwnShipTranslator(settings), TrafficTranslator()

    def translate_update(self, time_s: float, update: Update) -> list[str]:
        """Return the sentences for `update`, which arrived at `time_s`."""
        if update.context != SELF:
            own_position = self._own_ship.get_position(time_s)
            return self._traffic.translate_update(time_s, update, own_position)
        self.navigation_state.receive_update(time_s, update)
        sentences = self._own_ship.translate_update(time_s, update)
        return sentences + self._traffic.translate_radar_values(update)
