"""Serves a built site from memory, so that no other file of this computer can be asked for."""

import errno
import hashlib
import socket
import sys
from collections.abc import Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_address
from pathlib import PurePosixPath
from socketserver import ThreadingTCPServer
from typing import Any

import ifaddr

from edgeskin.errors import EdgeSkinError

_USUAL_PORTS = range(8000, 8010)
# Not from `mimetypes`, which reads the system's own table: browsers refuse a mistyped module.
_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".png": "image/png",
    ".txt": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
}


class AppServer(ThreadingTCPServer):
    """Listens once it is made, and answers during `serve_forever()`.

    `files` is what `build_site` returned. With no `port`, it takes the first free one from 8000.
    """

    allow_reuse_address = sys.platform != "win32"  # There, it lets two servers share a port.
    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self, files: Mapping[str, bytes], host: str = "127.0.0.1", port: int | None = None
    ) -> None:
        self.files = files
        self.etags = {name: f'"{hashlib.sha256(files[name]).hexdigest()[:16]}"' for name in files}
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        for candidate in _USUAL_PORTS if port is None else [port]:
            try:
                super().__init__((host, candidate), _Handler)
                return
            except (OSError, OverflowError, TypeError) as error:
                if getattr(error, "errno", None) != errno.EADDRINUSE:
                    raise EdgeSkinError(
                        f"Cannot listen on {host}, port {candidate} ({error}). Give --host an "
                        "address of this computer or 0.0.0.0, and --port a number over 1023."
                    ) from error
        raise EdgeSkinError(f"Port {candidate} is in use. Choose another with --port.")

    @property
    def is_loopback(self) -> bool:
        """Whether only this computer can connect."""
        return ip_address(str(self.server_address[0])).is_loopback

    @property
    def urls(self) -> list[str]:
        """The addresses at which the app opens."""
        host, port = str(self.server_address[0]), self.server_address[1]
        hosts = [host]
        if ip_address(host).is_unspecified:
            adapters = ifaddr.get_adapters()
            hosts = [str(ip.ip) for adapter in adapters for ip in adapter.ips if ip.is_IPv4]
        names = {"127.0.0.1": "localhost"}
        return [f"http://{f'[{h}]' if ':' in h else names.get(h, h)}:{port}/" for h in hosts]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A phone that leaves the network is normal.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: AppServer
    protocol_version = "HTTP/1.1"
    timeout = 60  # seconds for which one read or write may stall
    _CHUNK_BYTES = 1 << 16

    def do_HEAD(self) -> None:
        self._send_headers()

    def do_GET(self) -> None:
        body = memoryview(self._send_headers())
        for start in range(0, len(body), self._CHUNK_BYTES):
            self.wfile.write(body[start : start + self._CHUNK_BYTES])

    def _send_headers(self) -> bytes:
        """Returns the body that belongs to them."""
        path = self.path.partition("?")[0]
        name = (f"{path}index.html" if path.endswith("/") else path).removeprefix("/")
        if name not in self.server.files:
            self.send_error(HTTPStatus.NOT_FOUND)
            return b""
        content, etag = self.server.files[name], self.server.etags[name]
        unchanged = self.headers["If-None-Match"] == etag
        self.send_response(HTTPStatus.NOT_MODIFIED if unchanged else HTTPStatus.OK)
        suffix = PurePosixPath(name).suffix
        self.send_header("Content-Type", _CONTENT_TYPES.get(suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(len(content)))
        # The browser keeps its copy but asks before each use, so a new model is never missed.
        self.send_header("Cache-Control", "no-cache")
        self.send_header("ETag", etag)
        self.end_headers()
        return b"" if unchanged else content

    def log_message(self, format: str, *args: Any) -> None:
        """Keep no record of who uses the app."""
