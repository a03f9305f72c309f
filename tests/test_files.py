import errno
import os
from pathlib import Path

import pytest

from edgeskin import EdgeSkinError
from edgeskin.edge_runtime.folders import find_photos, walk_files
from edgeskin.files import check_writable, replacing


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_text("old")

    def fill_the_disk():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(EdgeSkinError, match="No space left"):
        fill_the_disk()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_device_is_never_replaced():
    with pytest.raises(EdgeSkinError, match="device or a pipe"):
        check_writable(Path(os.devnull), overwrite=True)


def test_photos_are_found_in_order_without_litter_or_loops(tmp_path):
    for name in ("b.JPG", "a/z.heic", "._b.JPG", "__MACOSX/c.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    assert find_photos([tmp_path]) == [tmp_path / "a/z.heic", tmp_path / "b.JPG"]


def test_a_folder_that_cannot_be_listed_does_not_hide_the_others(tmp_path, monkeypatch):
    def list_unless_locked(path, listdir=os.listdir):
        if path.name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied")
        return listdir(path)

    (tmp_path / "locked").mkdir()
    (tmp_path / "z.jpg").touch()
    monkeypatch.setattr(os, "listdir", list_unless_locked)
    assert find_photos([tmp_path]) == [tmp_path / "locked", tmp_path / "z.jpg"]
    with pytest.raises(EdgeSkinError, match="locked cannot be read"):
        list(walk_files(tmp_path))
