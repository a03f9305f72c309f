"""The phone app: its source in `web/`, its words in `text.toml`, and what builds and serves it."""

from edgeskin.app.server import AppServer
from edgeskin.app.site import build_site, write_site

__all__ = ["AppServer", "build_site", "write_site"]
