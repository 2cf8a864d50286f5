import pytest

from masthead import InputError
from masthead.sources.camera_urls import (
    is_camera,
    redact_source,
    to_ffmpeg_input,
    validate_camera_url,
)


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://admin:secret@camera.example:554/live",
        "rtsp://admin:a@secret@camera.example/live",
        "rtsp://admin:a/secret#?@camera.example/live",
        "rtsp://admin:12/secret=@camera.example/live",
        "rtsp://admin:secret/x=y@camera.example/live",
        "rtsp://camera.example/user=admin&password=secret&channel=1",
        "rtsp://camera.example/user=admin_password=a@secret_channel=1",
        "http://camera.example/video.cgi?user=admin&pwd=a@secret",
        "http://camera.example?pwd=a@secret",
        "admin:secret@camera.example/live",
        "rtsp:/admin:secret@camera.example/live",
        "rtsp://admin:secret",
        "rtsp://admin:secret camera.example",
    ],
)
def test_redaction_removes_the_password(address):
    assert "secret" not in redact_source(address)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("RTSP://me:a#b/c@camera.example/x", ("rtsp://me:a%23b%2Fc@camera.example/x", None)),
        ("rtsp://me:a%23b@camera.example/x", ("rtsp://me:a%23b@camera.example/x", None)),
        ("http://camera.example?pwd=a@b", ("http://camera.example?pwd=a@b", None)),
        ("2", ("/dev/video2", {})),
        ("/dev/video0?input_format=mjpeg", ("/dev/video0", {"input_format": "mjpeg"})),
    ],
)
def test_source_is_converted_to_ffmpeg_input(source, expected):
    assert is_camera(source)
    assert to_ffmpeg_input(source) == expected


def test_existing_path_with_numeric_name_is_not_a_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "2").mkdir()
    assert not is_camera("2")


@pytest.mark.parametrize(
    "address", ["file:///a.mp4", "ftp://camera.example/a", "rtsp://", "a1:b@c"]
)
def test_malformed_or_unsupported_url_is_rejected(address):
    with pytest.raises(InputError, match="a camera's address is rtsp://"):
        validate_camera_url(address)
