import pytest

from masthead.colregs import Color
from masthead.config.settings import Settings
from masthead.console import view_state
from masthead.console.broadcaster import Broadcaster
from masthead.console.settings_service import SettingsService
from masthead.console.view_state import (
    ViewRequest,
    ViewStateBuilder,
    compute_bearing_scale,
)
from masthead.report import Flash


def test_mark_inset_persists_between_flashes(ship_lookout, factory, monkeypatch):
    monkeypatch.setattr(view_state, "INSET_INTERVAL_S", 0)
    broadcaster = Broadcaster(ship_lookout, "watching")
    builder = ViewStateBuilder(broadcaster, SettingsService(ship_lookout, None))

    def get_inset_state(**fields):
        flash = Flash(color=Color.RED, period_s=3)
        broadcaster.publish(
            factory.create_sighting(factory.create_contact(kind="mark", flash=flash, **fields))
        )
        state = builder.build_state(ViewRequest(width_px=640))
        return state.inset_changed, bool(state.inset)

    assert get_inset_state(box=(10, 10, 14, 14)) == (True, True)
    assert get_inset_state(unseen_s=2) == (False, False)
    assert get_inset_state(unseen_s=4) == (True, False)


def test_bearing_scale_follows_fov_and_bow_offset(factory):
    report = factory.create_sighting().report
    assert compute_bearing_scale(Settings(), report) is None
    scale = compute_bearing_scale(
        Settings().with_changes(camera={"fov_deg": 90, "bow_offset_deg": 180}), report
    )
    assert scale.sector_deg == (135, 225)
    assert dict(scale.ticks)[180 + 27] == pytest.approx(0.755, abs=0.002)  # (1 + tan 27°) / 2


def test_stalled_or_ended_source_is_a_fault(ship_lookout, factory, monkeypatch):
    broadcaster = Broadcaster(ship_lookout, "watching")
    builder = ViewStateBuilder(broadcaster, SettingsService(ship_lookout, None))
    broadcaster.publish(factory.create_sighting())
    assert not builder.build_state(ViewRequest()).faults
    monkeypatch.setattr(view_state, "STALE_TIMEOUT_S", 0)
    monkeypatch.setattr(view_state, "STALL_TIMEOUT_S", 0)
    stalled = builder.build_state(ViewRequest())
    assert (stalled.status_overlay, stalled.faults[0].is_sounding) == ("Not live", True)
    broadcaster.mark_ended()
    assert builder.build_state(ViewRequest()).faults[0].title == "The source has ended"
