import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from edgeskin import Classifier
from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.data.synthetic import draw_lesion, write_dataset
from edgeskin.kit import write_kit
from edgeskin.progress import Progress
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget
from edgeskin.train.start import train

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


@pytest.fixture
def notes():
    return Notes()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGESKIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("clinic-of-dr-private") / "data", 50)


@pytest.fixture(scope="session")
def run(dataset, tmp_path_factory):
    options = TrainOptions(model="fcds-cnn", image_size_px=64, budget=Budget(epochs=20))
    return train(dataset, tmp_path_factory.mktemp("runs") / "run", options)


@pytest.fixture(scope="session")
def model(run):
    return convert(run, ConvertOptions("int8")).path


@pytest.fixture(scope="session")
def float_model(run):
    return convert(run).path


@pytest.fixture
def photo(tmp_path):
    draw_lesion("mel", 1000).save(tmp_path / "photo.jpg", quality=95)
    return tmp_path / "photo.jpg"


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EDGESKIN_TEST_DATA")
    if not folder:
        pytest.skip("EDGESKIN_TEST_DATA does not name a folder of real images")
    return Path(folder)


@pytest.fixture(scope="session")
def cli():
    def call(*arguments, **options):
        command = [sys.executable, "-m", "edgeskin", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return call


@pytest.fixture(scope="session")
def make_venv(tmp_path_factory):
    """Installs requirements into a new environment, and gives its bin folder."""

    def make(*requirements):
        folder = tmp_path_factory.mktemp("venv")
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, *requirements], check=True)
        return folder / "bin"

    return make


@pytest.fixture(scope="session")
def wheel(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "uv", "-q", "build", "--wheel", "--out-dir", folder]
    subprocess.run([*command, pytestconfig.rootpath], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def assert_mediapipe_agrees(make_venv, tmp_path_factory):
    """Runs MediaPipe's own ImageClassifier on a model's check kit."""
    if subprocess.run("unshare -rn true", shell=True).returncode:
        pytest.skip("MediaPipe reports its use over the network, and `unshare` cannot cut it off")
    command = ["unshare", "-rn", make_venv("mediapipe") / "python"]

    def check(model):
        kit = tmp_path_factory.mktemp("kit")
        cases = write_kit(kit, model)
        script = Path(__file__).with_name("run_mediapipe.py")
        shown = subprocess.check_output([*command, script, model, *(kit / c.input for c in cases)])
        card = Classifier(model).card
        for case, (classes, scope, *_) in zip(cases, json.loads(shown), strict=True):
            scores = {name: score for name, _, score in classes}
            assert scores == pytest.approx(case.expected.probabilities, abs=0.01)
            assert scores[case.expected.label] == max(scores.values())
            assert ["mel", "melanoma", scores["mel"]] in classes
            assert (scope[0][2] >= card.scope_threshold) == case.expected.in_scope

    return check


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def phone(chromium):
    """A page of a phone's size. It lists every address that it or its service worker asks for."""
    viewport = {"width": 360, "height": 740}
    with chromium.new_context(viewport=viewport, is_mobile=True, has_touch=True) as context:
        page = context.new_page()
        page.requests, failures = [], []
        context.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: failures.append(error))
        page.on("console", lambda m: "Content Security" in m.text and failures.append(m.text))
        yield page
        assert not failures
