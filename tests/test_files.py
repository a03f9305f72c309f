import errno

import pytest

from edgeskin import EdgeSkinError
from edgeskin.edge_runtime.folders import find_photos
from edgeskin.files import replacing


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


def test_photos_are_found_in_order_without_litter_or_loops(tmp_path):
    for name in ("b.JPG", "a/z.heic", "._b.JPG", "__MACOSX/c.jpg", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert find_photos([tmp_path]) == [tmp_path / "a/z.heic", tmp_path / "b.JPG"]
