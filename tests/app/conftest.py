"""The app, served by its own server and used in Chromium at a phone's size."""

import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.app import AppServer, build_site
from edgeskin.data.seen import Seen
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.model_file.graph import IMAGE, Op, affine, dense
from edgeskin.model_file.model import ModelFile

expect.set_options(timeout=60_000)
LAN_HOST = "clinic.test"  # Chromium finds it at 127.0.0.1, but trusts it no more than a Pi.


def toy_graph():
    """The darker a picture, the more it is melanoma. It is in scope if it is redder than blue."""
    cell_means = np.eye(3, dtype=np.float32) * np.full((8, 8, 1, 1), 1 / 64, np.float32)
    darkness = dense("heat", "cells", np.full((3, 1), -0.5, np.float32), np.zeros(1, np.float32))
    return [
        Op("conv", "cells", (IMAGE,), (8, 8, 3), cell_means, np.zeros(3, np.float32), stride=8),
        Op("mean", "features", ("cells",), (1, 1, 3)),
        dense("logits", "features", np.float32([[-2, 0]] * 3), np.float32([0, 0])),
        Op("flatten", "flat", ("logits",), (2,)),
        Op("softmax", "probabilities", ("flat",), (2,)),
        dense("redness", "features", np.float32([[1], [0], [-1]]), np.float32([0])),
        affine("scaled", "redness", (1, 1, 1), 5.0, clamp=(0, 1)),
        Op("flatten", "scope", ("scaled",), (1,)),
        replace(darkness, shape=(8, 8, 1), clamp=(0, 1)),
        Op("flatten", "heat_map", ("heat",), (64,)),
    ]


@pytest.fixture(scope="session")
def format_1(pytestconfig):
    return pytestconfig.rootpath / "tests/stored/format-1/model-int8.tflite"


@pytest.fixture(scope="session")
def make_toy(format_1, tmp_path_factory):
    """Writes a format-2 model with a heat map. Keywords change its card."""

    def make(name="toy.tflite", **changes):
        card = replace(
            Classifier(format_1).card,
            precision="float32",
            image_size_px=64,
            framing="whole",
            outputs=["probabilities", "scope", "heat_map"],
            classes=["mel", "nv"],
            display_names=["melanoma", "melanocytic nevus"],
            malignant=["mel"],
            refer_threshold=0.2,
        )
        content, _ = ModelFile(toy_graph(), None, replace(card, **changes), Seen()).assemble()
        path = tmp_path_factory.mktemp("toy") / name
        path.write_bytes(content)
        return path

    return make


@pytest.fixture(scope="session")
def toy(make_toy):
    return make_toy()


@pytest.fixture(scope="session")
def drawings(tmp_path_factory):
    """Generated pictures by name. The toy model refers "dark" and passes "light"."""
    folder = tmp_path_factory.mktemp("drawings")
    pictures = {
        "dark": draw_lesion("mel", 1, (320, 240)).point(lambda level: 0.8 * level),
        "light": draw_lesion("bcc", 1, (320, 240)).point(lambda level: 1.1 * level),
        "grey": draw_lesion("mel", 2, (320, 240)).convert("L"),
    }
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.jpg", quality=95)
    return {name: folder / f"{name}.jpg" for name in pictures}


@pytest.fixture(scope="session")
def site(toy):
    if shutil.which("npm") is None:
        pytest.skip("npm is not installed")
    return build_site(toy)


@pytest.fixture(scope="package")
def chromium(chromium, drawings, tmp_path_factory):
    """A Chromium whose camera shows the dark drawing, and that can reach this computer alone."""
    video = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    video.write_bytes(drawings["dark"].read_bytes() * 4)
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={video}",
        "--no-proxy-server",
        f"--host-resolver-rules=MAP {LAN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    path = shutil.which("chromium")
    with chromium.browser_type.launch(executable_path=path, args=flags) as browser:
        yield browser


class FlakyServer(AppServer):
    """The connection drops half-way through each file whose name contains `dropped`.

    If that is "", the server answers nothing at all.
    """

    dropped = None

    def __init__(self, files):
        super().__init__(files, port=0)

        class Handler(self.RequestHandlerClass):
            def do_GET(handler):  # noqa: N802, N805
                if self.dropped is None or self.dropped not in handler.path:
                    return super().do_GET()
                if self.dropped:
                    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nhalf")
                handler.close_connection = True

        self.RequestHandlerClass = Handler

    def deploy(self, files):
        """Serves another site, in a subfolder as many hosts would."""
        self.files = {f"app/{name}": content for name, content in files.items()}
        self.etags = {name: f'"{hash(content)}"' for name, content in self.files.items()}


class App:
    """What a user does with the page. Other attributes are those of Playwright's page."""

    def __init__(self, page, server):
        self.page, self.server = page, server

    def __getattr__(self, name):
        return getattr(self.page, name)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def open(self, *, lan=False):
        self.origin = f"http://{LAN_HOST if lan else '127.0.0.1'}:{self.server.server_address[1]}"
        self.page.goto(f"{self.origin}/app/")
        return self.settle()

    def reopen(self):
        self.page.reload()
        self.settle()

    def settle(self):
        self.page.wait_for_selector("#status:empty", state="attached", timeout=120_000)
        return self

    def wait_until_saved(self):
        expect(self["#offline"]).to_have_text("Works offline")

    def disconnect(self):
        self.server.dropped = ""
        self.context.set_offline(True)

    def reconnect(self):
        self.server.dropped = None
        self.context.set_offline(False)

    def come_back(self):
        """As when the user returns from another app."""
        self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def press(self, button):
        self.get_by_role("button", name=button).click()

    def give(self, button, *paths):
        with self.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(paths)
        self.settle()

    def choose(self, first, *more):
        """Gives the photos of one lesion."""
        self["#choose-file"].set_input_files(first)
        self.settle()
        if more:
            self["#add-choose-file"].set_input_files(more)
            self.settle()

    def open_settings(self):
        self["details"].evaluate("details => details.open = true")

    def use_model(self, path):
        self.open_settings()
        self.give("Use your own model", path)

    def probabilities(self):
        """In the order shown."""
        script = "rows => rows.map(row => [row.dataset.label, +row.querySelector('data').value])"
        return dict(self["#classes li"].evaluate_all(script))

    def canvas(self, selector):
        script = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.join()"
        levels = np.array(self[selector].evaluate(script).split(","), int)
        side = int((len(levels) / 4) ** 0.5)
        return levels.reshape(side, side, 4)

    def pixel_errors(self, photo, card):
        """How far each byte of the model's input is from that of edgeskin's own loader."""
        ours = load_pixels(photo, card.image_size_px, framing=card.framing)
        return np.abs(self.canvas(".pixels")[..., :3] - ours)

    def assert_shows(self, prediction, tolerance=1e-4):
        kind = "unknown" if not prediction.in_scope else "refer" if prediction.refer else "pass"
        expect(self["#verdict"]).to_be_visible()
        assert self["#answer"].get_attribute("data-kind") == kind
        expected = prediction.probabilities if prediction.in_scope else {}
        assert self.probabilities() == pytest.approx(expected, abs=tolerance)


@pytest.fixture
def app(site, phone):
    """Not yet opened. It is served with the toy model."""
    phone.set_viewport_size({"width": 360, "height": 640})
    with FlakyServer({}) as server:
        server.deploy(site)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        app = App(phone, server)
        yield app
        server.shutdown()
    assert len(phone.requests) > 3
    assert [url for url in phone.requests if not url.startswith(f"{app.origin}/")] == []
