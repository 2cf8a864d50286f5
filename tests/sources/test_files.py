import os
from pathlib import Path

import pytest

from masthead import InputError
from masthead.sources.files import estimate_frame_count, list_files, read_frames


def test_directory_lists_only_media_in_name_order(tmp_path):
    expected = ["a.265", "a.mp4", "b.JPG", "d.jpg/e.png", "sub/c.png"]
    ignored = ["notes.txt", "._b.JPG", "b.annotated.jpg", "Thumbs.db", ".Trashes/a.jpg"]
    for name in [*expected, *ignored, "@eaDir/b.JPG/THUMB.jpg", "$RECYCLE.BIN/a.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list_files(tmp_path) == [str(tmp_path / name) for name in expected]


def test_directory_links_are_followed_without_cycles(tmp_path):
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    (tmp_path / "here/more").symlink_to(tmp_path / "there")
    (tmp_path / "there/back").symlink_to(tmp_path / "here")
    assert list_files(tmp_path / "here") == [
        f"{tmp_path}/here/{n}" for n in ("a.jpg", "more/a.jpg")
    ]


def test_unreadable_directory_raises_when_read(tmp_path, image_file, monkeypatch):
    (unreadable := tmp_path / "unreadable").mkdir()

    def list_or_deny(directory, original=Path.iterdir):  # since root may list any directory
        if directory == unreadable:
            raise PermissionError(13, "Permission denied")
        return original(directory)

    monkeypatch.setattr(Path, "iterdir", list_or_deny)
    assert list_files(tmp_path) == [str(image_file), str(unreadable)]
    with pytest.raises(InputError, match="unreadable"):
        next(read_frames(str(unreadable)))


def test_pipe_is_rejected_without_blocking(tmp_path):
    os.mkfifo(pipe := str(tmp_path / "a.mp4"))
    assert estimate_frame_count(pipe) == 1
    with pytest.raises(InputError, match="pipe"):
        next(read_frames(pipe))
