import io
import json
import signal
import time
from contextlib import closing
from http.client import HTTPConnection

import httpx2
import numpy as np
import pytest
from PIL import Image
from websockets.sync.client import connect

from masthead.config.settings import Settings
from masthead.console.broadcaster import BACKLOG_SIZE

TOO_LARGE = {"detail": "over the limit of 64 MB for one picture"}
LINE = [[0.1, 0.1], [0.3, 0.4], [0.5, 0.7]]
TRIANGLE = [[0, 0], [1, 0], [0, 1]]


@pytest.fixture
def api(console):
    with httpx2.Client(base_url=console.url + "api", trust_env=False, timeout=30) as client:
        yield client


def open_socket(console, path, **options):
    return connect(console.url.replace("http", "ws") + f"api/{path}", proxy=None, **options)


def post_board(api, lights):
    """Return the response for `lights`, each a color with a column and row of the grid."""
    board_lights = [{"color": color, "x": x / 16, "y": y / 11} for color, x, y in lights]
    return api.post("board", json={"lights": board_lights}).json()


def encode_png(image):
    Image.fromarray(image).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def test_reports_are_served_over_http_and_in_order_over_websocket(console, api, factory):
    assert api.get("report").status_code == 404
    first = factory.create_sighting(factory.create_contact())
    console.broadcaster.publish(first)
    assert api.get("report").json() == first.report.to_dict()
    assert Image.open(io.BytesIO(api.get("frame.jpg").content)).size == (640, 360)
    with open_socket(console, "reports") as socket:
        assert json.loads(socket.recv(10)) == first.report.to_dict()
        for frame in range(1, BACKLOG_SIZE):
            console.broadcaster.publish(factory.create_sighting(frame=frame))
        frames = [json.loads(socket.recv(10))["frame"] for _ in range(1, BACKLOG_SIZE)]
    assert frames == list(range(1, BACKLOG_SIZE))


def test_openapi_schema_lists_every_report_field(api, factory):
    schemas = api.get("openapi.json").json()["components"]["schemas"]
    report = factory.create_sighting(factory.create_contact()).report.to_dict()
    assert set(schemas["Report"]["properties"]) == set(report)
    assert set(schemas["Contact"]["properties"]) == set(report["contacts"][0])


def test_slow_clients_do_not_block_or_grow_the_backlog(console, factory):
    contacts = [factory.create_contact(contact_id) for contact_id in range(60)]
    request = json.dumps({"width_px": 640})
    with (
        open_socket(console, "reports", max_queue=1, close_timeout=0),
        open_socket(console, "screen") as page,
    ):
        for frame in range(400):
            console.broadcaster.publish(factory.create_sighting(*contacts, frame=frame))
            time.sleep(0.001)
        assert len(console.broadcaster.list_reports_after(0)) == BACKLOG_SIZE
        page.send(request)
        state = json.loads(page.recv(10))
        assert state["report"]["frame"] == 399
        assert state["image_url"]
        page.send(request)
        assert json.loads(page.recv(10))["image_url"] is None  # already sent


def test_alarms_are_acknowledged_by_id_or_contact_after_the_source_ends(
    console, api, ship_lookout, tmp_path, write_video, port_side
):
    def list_acknowledged():
        return [alarm["acknowledged"] for alarm in api.get("report").json()["alarms"]]

    corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
    ship_lookout.change(zones=[{"name": name, "polygon": corners} for name in "abc"])
    video = write_video(tmp_path / "a.mp4", [port_side] * 10, times_ms=range(0, 5000, 500))
    for sighting in ship_lookout.sightings(video):
        console.broadcaster.publish(sighting)
    alarms = api.get("report").json()["alarms"]
    assert list_acknowledged() == [False] * 3
    assert api.post("acknowledge", json={"alarm": alarms[1]["id"]}).json() == {"acknowledged": 1}
    assert list_acknowledged() == [False, True, False]
    assert api.post("acknowledge", json={"contact": 0}).json() == {"acknowledged": 0}
    selection = {"contact": alarms[0]["contact"]}
    assert api.post("acknowledge", json=selection).json() == {"acknowledged": 2}
    assert list_acknowledged() == [True] * 3


def test_patch_preserves_the_rest_of_the_settings_file(api, ship_lookout, settings_file):
    change = {
        "own": {"waters": "traffic_lane"},
        "zones": [{"name": 'a"\n[b]', "polygon": TRIANGLE}],
    }
    before = settings_file.read_text().splitlines()
    response = api.patch("settings", json=change)
    assert response.json()["own"]["status"] == "power_driven"
    assert "s3cret" not in response.text
    assert Settings.read(settings_file) == ship_lookout.settings
    assert ship_lookout.settings.zones[0].name == 'a"\n[b]'
    assert set(before) <= set(settings_file.read_text().splitlines())


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"alarms": {"command": ["sh"]}}, "alarms"),
        ({"camera": {"masks": [], "fov_deg": 10}}, "camera.fov_deg"),
        ({"own": {"status": "flying"}}, "own.status"),
        ({"camera": {"masks": [TRIANGLE[:2]]}}, "camera.masks.0"),
    ],
)
def test_invalid_patch_is_rejected(api, ship_lookout, settings_file, change, key):
    before = ship_lookout.settings, settings_file.read_text()
    response = api.patch("settings", json=change)
    assert (response.status_code, response.json()["detail"].split(":")[0]) == (422, key)
    assert (ship_lookout.settings, settings_file.read_text()) == before


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"zones": [{"name": "", "polygon": TRIANGLE}]}, "Give the zone a name."),
        ({"zones": [{"name": " ", "polygon": TRIANGLE}]}, "Give the zone a name."),
        ({"zones": [{"name": name, "polygon": TRIANGLE} for name in "aA"]}, "already called"),
        ({"zones": [{"name": "a", "polygon": TRIANGLE}] * 2}, "already called"),
        ({"zones": [{"name": "a", "polygon": LINE}]}, "The zone has no area"),
        ({"zones": [{"name": "a", "polygon": LINE[:2]}]}, "at least three corners"),
        ({"camera": {"masks": [LINE[:1] * 3]}}, "The mask has no area"),
        ({"camera": {"masks": [TRIANGLE] * 51}}, "at most 50 masks"),
    ],
)
def test_invalid_regions_are_rejected_with_the_cause(api, ship_lookout, patch, expected):
    before = ship_lookout.settings
    response = api.patch("settings", json=patch)
    assert response.status_code == 422
    assert expected in response.json()["detail"]
    assert ship_lookout.settings == before


def test_invalid_zones_from_a_settings_file_do_not_block_other_changes(api, ship_lookout):
    zones = [{"name": "a", "polygon": LINE}, {"name": "a", "polygon": TRIANGLE}]
    ship_lookout.change(zones=zones)
    assert api.patch("settings", json={"zones": [*zones, zones[1] | {"name": "b"}]}).is_success
    assert api.patch("settings", json={"zones": zones[:1]}).is_success
    assert api.patch("settings", json={"zones": zones}).status_code == 422


def test_board_and_fov_errors_have_a_user_message(api):
    lights = [{"color": "red", "x": 0, "y": 0}] * (api.get("catalogue").json()["max_lights"] + 1)
    message = api.post("board", json={"lights": lights}).json()["message"]
    assert message == f"There can be at most {len(lights) - 1} lights."
    assert api.post("look?fov=200").json()["message"].startswith("The field of view must")


def test_unsaved_patch_applies_and_is_saved_with_the_next(api, ship_lookout, settings_file):
    good = settings_file.read_text()
    settings_file.write_text("half an [edit")
    assert api.patch("settings", json={"own": {"status": "sailing"}}).json()["not_saved"]
    assert settings_file.read_text() == "half an [edit"
    assert ship_lookout.settings.own.status == "sailing"
    settings_file.write_text(good)
    assert not api.patch("settings", json={"own": {"visibility": "clear"}}).json()["not_saved"]
    assert Settings.read(settings_file) == ship_lookout.settings


def test_upload_ignores_the_camera_settings(api, draw_lights):
    api.patch("settings", json={"camera": {"masks": [[[0, 0], [1, 0], [1, 1], [0, 1]]]}})
    body = encode_png(draw_lights([("W", 340, 110), ("R", 400, 190)]))
    (contact,) = api.post("look", content=body).json()["report"]["contacts"]
    assert (contact["bearing_deg"], contact["advice"]) == (None, None)
    response = api.post("look?own=power_driven&fov=60", content=body).json()
    assert response["cards"][0]["duty"] == "Give way · Rule 15"
    assert {light["role"] for light in response["insets"][0]["lights"]} == {
        "masthead",
        "port sidelight",
    }


def test_released_response_keys_are_stable(api, port_side):
    result = api.post("look?fov=60", content=encode_png(port_side)).json()
    assert set(result) == {"report", "cards", "picture", "insets", "scale", "dark"}
    assert set(result["scale"]) == {"sector_deg", "ticks"}
    assert set(result["insets"][0]) == {"contact", "picture", "zoom", "lights"}
    assert set(result["insets"][0]["lights"][0]) == {"x", "y", "color", "role"}
    assert set(result["cards"][0]["diagrams"][0]) == {"name", "url"}
    assert set(result["cards"][0]) >= {
        *("id", "title", "name", "side", "bearing", "drift", "range", "approach", "notes"),
        *("readings", "diagrams", "duty", "reason", "action", "branches"),
    }
    assert set(api.get("catalogue").json()) >= {"statuses", "lengths_m", "inks", "upload_mb"}
    settings = api.get("settings").json()
    assert set(settings) >= {"own", "camera", "zones", "ashore", "file", "not_saved"}


def test_invalid_and_oversized_uploads_are_rejected(api):
    assert api.post("look", content=b"").json() == {"detail": "the file is empty"}
    thumbnail = encode_png(np.zeros((8, 8), bool))
    assert "raw file" in api.post("look?name=../IMG_1.DNG", content=thumbnail).json()["detail"]
    oversized = encode_png(np.zeros((11000, 11000), bool))
    assert "120 megapixels" in api.post("look", content=oversized).json()["detail"]
    chunked = api.post("look", content=(bytes(2**20) for _ in range(65)))
    assert (chunked.status_code, chunked.json()) == (413, TOO_LARGE)
    assert api.post("board", content=bytes(2**21)).status_code == 413


def test_oversized_upload_is_rejected_from_its_content_length(console):
    with closing(
        HTTPConnection("127.0.0.1", httpx2.URL(console.url).port, timeout=10)
    ) as connection:
        connection.request("POST", "/api/look", headers={"content-length": str(10**10)})
        response = connection.getresponse()
        assert (response.status, json.load(response)) == (413, TOO_LARGE)


@pytest.mark.parametrize(
    ("lights", "status"),
    [
        ([("red", 8, 3), ("red", 8, 4)], "not_under_command"),
        ([("white", 8, 2), ("red", 8, 3), ("green", 7, 7), ("red", 9, 7)], "pilot"),
        ([("red", 8, 3), ("white", 9, 5)], "fishing"),  # one column out of line
        ([("green", 8, 3), ("white", 7, 4)], "trawling"),
        ([("white", 8, 4), ("green", 7, 7), ("red", 9, 7)], "power_driven"),
        ([("yellow", 8, 6), ("white", 8, 7)], "towing"),
        ([("white", 5, 4), ("white", 11, 2), ("red", 9, 7)], "power_driven"),
    ],
)
def test_board_is_classified_with_a_matching_diagram(api, lights, status):
    response = post_board(api, lights)
    (contact,) = response["report"]["contacts"]
    assert contact["candidates"][0]["status"] == status
    diagram = api.get(response["cards"][0]["diagrams"][0]["url"].removeprefix("/api/")).text
    for color in ("white", "red", "green", "yellow"):
        assert diagram.count(f'class="{color} ') == [light[0] for light in lights].count(color)


@pytest.mark.parametrize(
    ("lights", "expected"),
    [
        ([("white", 8, 3), ("red", 9, 5)], {"power_driven", "pilot"}),
        ([("red", 8, 3), ("white", 9, 4), ("red", 8, 5)], {"aground", "restricted"}),
    ],
)
def test_misaligned_board_keeps_the_candidates_of_both_layouts(api, lights, expected):
    (contact,) = post_board(api, lights)["report"]["contacts"]
    assert {candidate["status"] for candidate in contact["candidates"][:2]} == expected


def test_empty_board_has_no_cards(api):
    assert api.post("board", json={"lights": []}).json()["cards"] == []


def test_server_outlives_the_video_file(start_server, tmp_path, write_video, port_side):
    video = write_video(tmp_path / "a.mp4", [port_side] * 3)
    server = start_server("watch", video, "--json", "--out", tmp_path / "out")
    assert any("until Ctrl-C" in line for line in server.stderr)
    assert httpx2.get(server.url + "api/report", trust_env=False).json()["frame"] == 2
    assert len((tmp_path / "out" / "reports.jsonl").read_text().splitlines()) == 3
    server.send_signal(signal.SIGINT)
    assert [json.loads(line)["frame"] for line in server.stdout] == [0, 1, 2]
    assert server.wait() == 0


def test_server_does_not_start_without_a_readable_source_or_serve_flag(run_command, tmp_path):
    assert run_command("watch", tmp_path / "missing.mp4", "--serve", "--port", 0).exit_code == 1
    assert run_command("watch").exit_code == 2


def test_port_in_use_error_names_the_port(run_command, console):
    port = httpx2.URL(console.url).port
    result = run_command("watch", "--serve", "--port", port)
    assert result.exit_code == 1
    assert f"port {port}: Address already in use" in result.stderr
