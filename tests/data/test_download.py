import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edgeskin import EdgeSkinError
from edgeskin.data import download
from edgeskin.data.download import Download, RemoteFile, download_dataset


def zipped(name):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, "picture" * 100)
    return content.getvalue()


@pytest.fixture
def serve(monkeypatch):
    """Registers the download 'local', which a server on loopback answers with these replies."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = replies.pop(0) if len(replies) > 1 else replies[0]
            self.send_response(403 if "python" in self.headers["User-Agent"].lower() else 200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    def register(content, *bodies, name="images.zip", checksum=True):
        replies[:] = [(body, len(content)) for body in bodies]
        url = f"http://127.0.0.1:{server.server_port}/file"
        remote = RemoteFile(name, url, hashlib.md5(content).hexdigest() if checksum else "")
        monkeypatch.setattr(
            download, "DOWNLOADS", {"local": Download("Non-commercial.", (remote,))}
        )

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield register
        server.shutdown()


def files_in(folder):
    return [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("member", ["a.jpg", "images/a.jpg"])
def test_a_cut_connection_is_retried(serve, tmp_path, notes, member):
    content = zipped(member)
    serve(content, content[:100], content)
    download_dataset("local", tmp_path, notes, progress_bar=True)
    assert files_in(tmp_path) == ["images/a.jpg"]
    assert notes.text.startswith("Non-commercial.")
    (tmp_path / "images/a.jpg").write_text("mine")
    download_dataset("local", tmp_path)
    assert (tmp_path / "images/a.jpg").read_text() == "mine"


@pytest.mark.parametrize(
    ("sent", "cause"),
    [(b"PK", "connection failed"), (zipped("b.jpg"), "checksum")],
    ids=["cut", "wrong"],
)
def test_a_bad_download_leaves_nothing(serve, tmp_path, sent, cause):
    serve(zipped("a.jpg"), sent)
    with pytest.raises(EdgeSkinError, match=cause):
        download_dataset("local", tmp_path)
    assert files_in(tmp_path) == []


def test_an_archive_cannot_write_outside_its_folder(serve, tmp_path):
    serve(zipped("../../a.jpg"), zipped("../../a.jpg"))
    with pytest.raises(EdgeSkinError, match="outside its folder"):
        download_dataset("local", tmp_path / "data")
    assert not list(tmp_path.rglob("a.jpg"))


@pytest.mark.parametrize(
    ("name", "good", "bad", "cause"),
    [
        ("images.zip", zipped("a.jpg"), zipped("a.jpg").replace(b"picture", b"pixture", 1), "CRC"),
        ("labels.csv", b"image,dx\n", b"<html>Sign in", "web page"),
    ],
    ids=["archive", "table"],
)
def test_a_file_without_a_checksum_is_still_checked(serve, tmp_path, name, good, bad, cause):
    serve(bad, bad, name=name, checksum=False)
    with pytest.raises(EdgeSkinError, match=cause):
        download_dataset("local", tmp_path)
    assert files_in(tmp_path) == []
    serve(good, good, name=name, checksum=False)
    download_dataset("local", tmp_path)
    assert len(files_in(tmp_path)) == 1
