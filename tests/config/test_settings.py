import re
import tomllib
from pathlib import Path

import pytest

from masthead import InputError
from masthead.config.settings import Settings

EXAMPLE_PATH = Path(__file__).parents[2] / "examples/masthead.toml"


def test_example_file_equals_the_defaults():
    assert Settings.read(EXAMPLE_PATH) == Settings()


def test_example_file_documents_every_key_and_default(tmp_path):
    text = re.sub(r"(?m)^#(?=\S)", "", EXAMPLE_PATH.read_text())
    (path := tmp_path / "all.toml").write_text(text)
    documented, settings = tomllib.loads(text), Settings.read(path).model_dump()
    for section, defaults in Settings().model_dump().items():
        if section not in ("cameras", "zones", "lines"):
            assert documented[section].keys() == settings[section].keys()
        for key, default in (defaults or {}).items():
            assert default in (None, (), settings[section][key])
    assert settings["cameras"]
    assert settings["zones"]
    assert settings["lines"]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("[limits]\ncpa = 1", "unknown key 'limits.cpa'"),
        ("[camra]\nfov_deg = 60", "unknown key 'camra'"),
        ("[limits]\ncpa_nm = true", "limits.cpa_nm"),
        ("[limits]\ncpa_nm = nan", "limits.cpa_nm"),
        ("[camera]\nmasks = [[[0, 0], [640, 0], [640, 480]]]", "camera.masks"),
        ("[camera]\nfov_deg = 120\ndistortion = [-0.5, 0]", "folds"),
        ("[own]\nstatus = 'motor'", "'power_driven'"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep-array"),
        pytest.param(
            "a = " + "{a = " * 5000 + "1" + "}" * 5000, "nested too deeply", id="deep-table"
        ),
        ("[own", "line 1|end of document"),
    ],
)
def test_invalid_settings_error_names_the_cause(tmp_path, text, pattern):
    (path := tmp_path / "boat.toml").write_text(text)
    with pytest.raises(InputError, match=pattern):
        Settings.read(path)


def test_bom_and_crlf_are_accepted(tmp_path):
    (path := tmp_path / "boat.toml").write_bytes(b"\xef\xbb\xbf[camera]\r\n\r\n fov_deg = 50 \r\n")
    assert Settings.read(path).camera.fov_deg == 50


def test_released_settings_apply_to_a_watch(run_command, released, image_file):
    path = released / "masthead.toml"
    result = run_command("watch", image_file, "--config", path, "--json")
    expected = run_command("watch", image_file, "--own", "power_driven", "--fov", 60, "--json")
    [contact], [expected_contact] = result.rows[0]["contacts"], expected.rows[0]["contacts"]
    assert result.exit_code == 0
    assert contact["bearing_deg"] == pytest.approx(expected_contact["bearing_deg"], abs=0.1)
    assert contact["advice"]["role"] == expected_contact["advice"]["role"]
    values = Settings.read(path).model_dump(mode="json", exclude_unset=True)
    assert values == tomllib.loads(path.read_text())
