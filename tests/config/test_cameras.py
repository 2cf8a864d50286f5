import pytest

from masthead.config.settings import Settings
from masthead.config.writer import save_settings

TEXT = """
[camera]
fov_deg = 90

[[zones]]
name = "Quay"
polygon = [[0, 0], [1, 0], [1, 1]]

[[cameras]]
name = "bow"
source = "rtsp://admin:s3cret@camera/1"

[[cameras]]
name = "port"  # the new one
fov_deg = 120
zones = []
"""


def test_omitted_keys_follow_defaults_even_after_changes():
    settings = Settings.from_toml(TEXT).with_changes(cameras={"port": {"delay_s": 0.2}})
    settings = settings.with_changes(camera={"fov_deg": 70})
    bow, port = map(settings.select_camera, ("bow", "port"))
    assert (bow.camera.fov_deg, bow.camera.delay_s, len(bow.zones)) == (70, 0, 1)
    assert (port.camera.fov_deg, port.camera.delay_s, len(port.zones)) == (120, 0.2, 0)
    assert "s3cret" not in repr(settings)


@pytest.mark.parametrize(
    ("cameras", "message"),
    [
        ([{"name": "Bow"}, {"name": "bow"}], "two cameras are named 'bow'"),
        ([{"name": "../bow"}], "cameras.0.name: use up to 32 letters"),
        ([{"source": "a.mp4"}], "cameras.0.name: Field required"),
        ([{"name": "bow", "fov": 60}], "unknown key 'cameras.0.fov'"),
        ([{"name": "bow", "fov_deg": 190}], "camera 'bow': fov_deg of 180 or more"),
        ({"stern": {}}, "no camera is named 'stern'"),
    ],
)
def test_invalid_cameras_are_rejected(cameras, message):
    with pytest.raises(ValueError, match=message):
        Settings().with_changes(camera={"projection": "pinhole"}, cameras=cameras)


def test_saved_changes_stay_in_their_camera_and_an_emptied_list_stays_empty(tmp_path):
    (path := tmp_path / "boat.toml").write_text(TEXT)
    line = {"name": "Mouth", "points": [[0, 0], [1, 1]]}
    changes = {
        "cameras": {"bow": {"zones": [], "lines": [line], "masks": [[[0, 0], [1, 0], [0, 1]]]}}
    }
    save_settings(path, changes)
    assert Settings.read(path) == Settings.from_toml(TEXT).with_changes(**changes)
    assert not Settings.read(path).select_camera("bow").zones
    assert "# the new one" in path.read_text()
