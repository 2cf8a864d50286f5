import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead import InputError
from masthead.config.settings import Settings
from masthead.config.writer import save_settings

TEXT = """\
# Header
[camera]
fov_deg = 60  # measured
masks = [
  # the forestay
  [[0, 0], [1, 1], [0, 1]],  # to port
  [[0, 0], [1, 0], [0, 1]],  # the rail
]

# The beach
[[zones]]  # summer only
name = "Beach #1"  # as on the chart
polygon = [[0, 0], [1, 1], [0, 1]]

# The slipway
[[zones]]
name = 'Slip'
# surveyed in May
polygon = [[0, 0], [1, 0], [0, 1]]  # roughly

# Inshore limits
[limits]
cpa_nm = 0.2
"""
COMMENTS = [line[line.index("# ") :] for line in TEXT.splitlines() if "# " in line]
POLYGONS = [[[0, 0], [1, 1], [0, 1]], [[0, 0], [1, 0], [0, 1]], [[0.5, 0], [1, 0], [1, 1], [0, 1]]]
ZONES = tomllib.loads(TEXT)["zones"]


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "boat.toml").write_text(TEXT)
    return path


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    zones=st.lists(
        st.fixed_dictionaries(
            {
                "name": st.sampled_from(["Beach #1", "Slip", 'a "new"\n# zone']),
                "polygon": st.sampled_from(POLYGONS),
            }
        ),
        max_size=4,
    ),
    masks=st.lists(st.sampled_from(POLYGONS), max_size=4),
)
def test_any_change_of_zones_and_masks_preserves_all_comments(tmp_path_factory, zones, masks):
    (path := tmp_path_factory.getbasetemp() / "comments.toml").write_text(TEXT)
    changes = {"zones": zones, "camera": {"masks": masks}}
    save_settings(path, changes)
    assert Settings.read(path) == Settings.from_toml(TEXT).with_changes(**changes)
    assert [path.read_text().count(comment) for comment in COMMENTS] == [1] * len(COMMENTS)


def test_edit_changes_only_its_own_line(path):
    save_settings(path, {"zones": [ZONES[0] | {"name": "Cove"}, ZONES[1]]})
    assert path.read_text() == TEXT.replace("Beach #1", "Cove")


@pytest.mark.parametrize("zone_count", [0, 1, 3])
def test_comment_stays_above_the_table_after_the_zones(path, zone_count):
    save_settings(path, {"zones": [*ZONES, ZONES[0] | {"name": "Cove"}][:zone_count]})
    assert "# Inshore limits\n[limits]" in path.read_text()


def test_new_key_goes_above_the_next_tables_comment(path):
    save_settings(path, {"camera": {"height_m": 4}})
    assert path.read_text() == TEXT.replace("\n\n# The beach", "\nheight_m = 4\n\n# The beach")


def test_bom_and_crlf_are_preserved(path):
    changes = {"zones": [*ZONES, ZONES[0]], "own": {"status": "sailing"}}
    save_settings(path, changes)
    expected = path.read_text()
    path.write_text(TEXT, "utf-8-sig", newline="\r\n")
    save_settings(path, changes)
    assert path.read_bytes() == expected.replace("\n", "\r\n").encode("utf-8-sig")


def test_read_only_file_is_refused(path):
    path.chmod(0o444)
    with pytest.raises(InputError, match="the file is read-only"):
        save_settings(path, {"zones": []})
    assert path.read_text() == TEXT


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("[camra]", "unknown key 'camra'"),
        ("[own", "line 1"),
        ("[own]\nwaters = 'open'\nwaters = 'open'", "already exists"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nested", id="deeply-nested"),
    ],
)
def test_invalid_file_is_left_unchanged(path, text, pattern):
    path.write_text(text)
    with pytest.raises(InputError, match=pattern):
        save_settings(path, {"zones": ZONES})
    assert path.read_text() == text
