import io
import json

import numpy as np
import pytest
from support.rtsp_camera import encode_clip

from masthead import InputError
from masthead.nmea.sentences import TimestampedLine
from masthead.storage.replay import read_all_frames, read_records

NMEA_LINES = [TimestampedLine(round(index / 10 + 0.05, 3), f"line {index}") for index in range(298)]


@pytest.fixture
def events_path(record_clip, clip, tmp_path):
    """The events of a one-segment recording: a line of settings, then 150 frames."""
    [path] = record_clip(tmp_path, io.BytesIO(clip), NMEA_LINES).run_directory.glob(
        "*.events.jsonl"
    )
    return path


def replace_lines(path, indices, replacement):
    lines = path.read_bytes().split(b"\n")
    for index in indices:
        lines[index] = replacement
    path.write_bytes(b"\n".join(lines))


def read_until_error(run_directory, pattern):
    records = []
    with pytest.raises(InputError, match=pattern):
        records.extend(read_records(run_directory))
    return records


@pytest.mark.parametrize(
    "damage",
    [
        b'{"utc": null, "frame": {"time',
        b"\0\0\xff\xfe",
        b"[]",
        b'{"frame": {"time_s": NaN, "lines": 2, "rate_hz": 5, "dropped": 0}}',
        b'{"frame": {"time_s": 1, "lines": 2, "rate_hz": 5, "dropped": 0, "video": "../a"}}',
        pytest.param(b"[" * 100_000, id="deeply-nested"),
    ],
)
def test_damaged_events_lose_only_their_own_frames(events_path, damage):
    replace_lines(events_path, [5, 6, 90], damage)
    records = read_until_error(events_path.parent, "line 6 of .* is damaged and skipped, as are 2")
    expected = [index for index in range(150) if index not in (4, 5, 89)]
    assert [round(5 * record.frame.time_s) for record in records] == expected
    assert [line for record in records for line in record.nmea_lines] == NMEA_LINES
    assert all(
        0 <= record.frame.time_s - record.nmea_lines[-1].time_s < 0.1 for record in records[1:]
    )


def test_damaged_first_settings_fall_back_to_the_next(events_path):
    settings_event = json.loads(events_path.read_text().splitlines()[0])
    settings_event["settings"]["own"]["status"] = "sailing"
    replace_lines(events_path, [0], b"?")
    with events_path.open("a") as file:
        print(json.dumps(settings_event), file=file)
    records = read_until_error(events_path.parent, "line 1 of .* is damaged and skipped$")
    assert [record.settings.own.status for record in records] == ["sailing"] * 150


def test_replay_without_readable_settings_reports_that_defaults_apply(events_path):
    replace_lines(events_path, [0], b"?")
    records = read_until_error(events_path.parent, "so the defaults apply")
    assert [line for record in records for line in record.nmea_lines] == NMEA_LINES


def test_recording_cannot_set_a_command_or_an_address(events_path):
    settings_event = json.loads(events_path.read_text().splitlines()[0])
    assert not {"alarms", "recorder"} & settings_event["settings"].keys()
    settings_event["settings"] |= {"alarms": {"command": ["a"]}, "nmea": {"outputs": ["serial:a"]}}
    replace_lines(events_path, [0], json.dumps(settings_event).encode())
    settings = next(read_records(events_path.parent)).settings
    assert (settings.alarms.command, settings.nmea.outputs) == ((), ())


def test_images_beside_recordings_are_also_watched(record_clip, lookout, image_file, port_side):
    run_directory = record_clip(
        image_file.parent, io.BytesIO(encode_clip([port_side] * 2, 5))
    ).run_directory
    sources = [report.source for report in lookout.watch(image_file.parent)]
    assert sources == [str(run_directory), str(run_directory), str(image_file)]


def test_read_all_frames_includes_frames_without_an_event(events_path, caplog):
    replace_lines(events_path, [index for index in range(150) if index % 20], b"?")
    nmea_lines = []
    times_s = [frame.time_s for frame in read_all_frames(events_path.parent, nmea_lines)]
    assert (times_s, nmea_lines) == (pytest.approx(np.arange(150) / 5), NMEA_LINES)
    assert "line 2 of" in caplog.text
