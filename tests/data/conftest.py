import itertools

import pytest

from edgeskin.data.synthetic import draw_lesion


@pytest.fixture
def lay_out(tmp_path):
    """Writes files below tmp_path: text as given, and for a number, that drawing."""
    fresh = itertools.count(1000)

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                draw_lesion("mel", next(fresh) if content is None else content, (96, 72)).save(path)
        return tmp_path

    return write
