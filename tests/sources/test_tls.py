import hashlib
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import closing
from itertools import islice

import cv2
import pytest
from support.rtsp_camera import PASSWORD, RtspCamera, encode_clip

from masthead.config.settings import Settings
from masthead.sources.capture import Clock
from masthead.sources.live import LiveCamera

pytestmark = [
    pytest.mark.usefixtures("fast_reconnect"),
    pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates"),
]


def create_certificate(directory, *options):
    """Write a self-signed key.pem and cert.pem, named as cameras do. Return the fingerprint."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    command += " -keyout key.pem -out cert.pem -subj /CN=192.168.1.64"
    subprocess.run([*command.split(), *options], cwd=directory, check=True, capture_output=True)
    der = ssl.PEM_cert_to_DER_cert((directory / "cert.pem").read_text())
    return hashlib.sha256(der).hexdigest()


@pytest.fixture
def start_https(serve_jpegs, port_side, tmp_path):
    def start_server():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
        server = serve_jpegs([cv2.imencode(".jpg", port_side)[1].tobytes()], context)
        return server, f"https://admin:secret@127.0.0.1:{server.server_port}/video?channel=1"

    return start_server


def wait_for_frame(url, condition, certificate_sha256=None):
    deadline_s = time.monotonic() + 30
    with closing(LiveCamera(url, Clock(), None, certificate_sha256)) as camera:
        for frame in camera.iter_frames():
            if condition(frame):
                return frame
            assert time.monotonic() < deadline_s
    return None


def test_self_signed_certificate_is_refused_until_its_fingerprint_is_set(
    start_https, tmp_path, caplog
):
    fingerprint = create_certificate(tmp_path)
    server, url = start_https()
    assert wait_for_frame(url, lambda _: "certificate" in caplog.text).lost
    assert "not trusted (self-signed certificate)" in caplog.text
    assert re.search(r'certificate_sha256 = "(\w+)"', caplog.text)[1] == fingerprint
    assert (server.paths, "secret" in caplog.text) == ([], False)

    frame = wait_for_frame(url, lambda frame: not frame.lost, fingerprint)
    assert frame.source == f"https://127.0.0.1:{server.server_port}"
    assert (frame.load().shape, server.paths[0]) == ((320, 480, 3), "/video?channel=1")


def test_nothing_is_sent_to_a_server_with_another_certificate(start_https, tmp_path, caplog):
    fingerprint = create_certificate(tmp_path)
    create_certificate(tmp_path)
    server, url = start_https()
    assert wait_for_frame(url, lambda _: "not the one" in caplog.text, fingerprint).lost
    assert server.paths == []


def test_certificate_in_the_trust_store_needs_no_setting(start_https, tmp_path, monkeypatch):
    create_certificate(tmp_path, "-addext", "subjectAltName=IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert wait_for_frame(start_https()[1], lambda frame: not frame.lost).load().any()


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs the RTSP server mediamtx")
def test_rtsps_camera_is_refused_until_its_fingerprint_is_set(port_side, tmp_path, caplog):
    fingerprint = create_certificate(tmp_path)
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reservation.getsockname()[1]}"
        camera = RtspCamera(
            tmp_path,
            encode_clip([port_side] * 10, 10),
            10,
            rtspEncryption="optional",
            rtspsAddress=address,
            rtspServerKey="key.pem",
            rtspServerCert="cert.pem",
        )
    with closing(camera):
        url = f"rtsps://admin:{PASSWORD}@{address}/bow"
        assert wait_for_frame(url, lambda _: fingerprint in caplog.text).lost
        assert wait_for_frame(url, lambda frame: not frame.lost, fingerprint).load().any()


def test_fingerprint_is_accepted_as_browsers_and_openssl_print_it():
    for separator in ("", ":", " "):
        settings = Settings().with_changes(
            camera={"certificate_sha256": separator.join(["A1"] * 32)}
        )
        assert settings.camera.certificate_sha256 == "a1" * 32
    with pytest.raises(ValueError, match="certificate_sha256"):
        Settings().with_changes(camera={"certificate_sha256": "a1" * 20})


def test_watch_uses_the_fingerprint_in_the_settings(lookout, start_https, tmp_path):
    camera = {"certificate_sha256": create_certificate(tmp_path)}
    pinned = lookout.with_settings(Settings().with_changes(camera=camera))
    with closing(pinned.watch(start_https()[1])) as reports:
        assert any(report.health == "ok" for report in islice(reports, 100))
