from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from edgeskin.cli.terminal import TerminalProgress, printable, say


def app(
    model: Annotated[
        str | None,
        Option(metavar="FILE", help="A .tflite, or `small`. Default: the accurate bundled model."),
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="Default: the first free one from 8000.")
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets phones on the network connect.")
    ] = "127.0.0.1",
    out: Annotated[
        Path | None, Option(help="Write the static site into this new folder, and do not serve it.")
    ] = None,
    text: Annotated[Path | None, Option(help="A translation of the app's text.toml.")] = None,
) -> None:
    """Serve the phone app, which runs a model in the browser. The first time, it needs npm."""
    from edgeskin.app import AppServer, build_site, write_site

    if out is not None:
        write_site(out, model, text=text, progress=TerminalProgress())
        print(f"Wrote {printable(out)}. Put it on a static HTTPS host.")
        return
    files = build_site(model, text=text, progress=TerminalProgress())
    with AppServer(files, host, port) as server, suppress(KeyboardInterrupt):
        print(f"Open {' or '.join(server.urls)} (Ctrl-C stops it)", flush=True)
        if not server.is_loopback:
            say(
                "Over plain HTTP, phones must stay on this network to open the app, and take "
                "photos with their own camera app: browsers keep offline use and the live "
                "camera for HTTPS."
            )
        server.serve_forever()
