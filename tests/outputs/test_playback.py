from fractions import Fraction
from types import SimpleNamespace

from masthead import Sighting
from masthead.outputs import playback
from masthead.report import Report
from masthead.sources.frame import Frame


def test_playback_paces_files_by_timestamp_but_not_live_frames(monkeypatch):
    clock = SimpleNamespace(now=0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(playback, "time", clock)

    def list_delivery_times(**fields):
        frames = [Frame("a", None, time_s=t, rate_hz=Fraction(10)) for t in (5, 5.5, None, 0, 99)]
        size = {"width": 1, "height": 1, "lights": [], "contacts": []}
        report = Report(source="a", frame=0, time_s=0, **size, **fields)
        sightings = [Sighting(frame, None, report) for frame in frames]
        clock.now = 0
        pacer = playback.PlaybackPacer()
        return [pacer.write(sighting) or round(clock.now, 3) for sighting in sightings]

    assert list_delivery_times() == [0, 0.5, 0.6, 0.7, 0.7 + playback.MAX_GAP_S]
    assert list_delivery_times(age_s=0.05) == [0] * 5
