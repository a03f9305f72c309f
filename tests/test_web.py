"""examples/web, built by its own command and used in Chromium at a phone's size."""

import functools
import io
import shutil
import subprocess
import threading
import zipfile
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.benchmarks.scoring import unseen_records
from edgeskin.data.dataset import open_dataset
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.kit import write_kit

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="document.title=1"><b>mel</b>'


@pytest.fixture(scope="module")
def site(pytestconfig, tmp_path_factory):
    if shutil.which("npm") is None:
        pytest.skip("npm is not installed")
    source, out = pytestconfig.rootpath / "examples/web", tmp_path_factory.mktemp("site")
    subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=source, check=True)
    subprocess.run(["npm", "run", "build", "--", "--out", out / "app"], cwd=source, check=True)
    return out


@pytest.fixture
def app(site, phone):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        phone.server, origin = server, f"http://127.0.0.1:{server.server_port}/"
        phone.goto(f"{origin}app/")
        settle(phone)
        yield phone
        server.shutdown()
    assert len(phone.requests) > 3
    assert [url for url in phone.requests if not url.startswith(origin)] == []


def settle(app):
    expect(app.locator("#status")).to_be_empty(timeout=60_000)


def give(app, button, path):
    with app.expect_file_chooser() as chooser:
        app.get_by_role("button", name=button).click()
    chooser.value.set_files(path)
    settle(app)


def use_model(app, path):
    app.locator("details").evaluate("details => details.open = true")
    give(app, "Use your own model", path)


def probabilities(app):
    """In the order shown."""
    script = "rows => rows.map(row => [row.dataset.label, +row.querySelector('data').value])"
    return dict(app.locator("#classes li").evaluate_all(script))


def crop(app):
    script = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.join()"
    levels = np.array(app.locator("#crop").evaluate(script).split(","), float)
    side = int((len(levels) / 4) ** 0.5)
    return levels.reshape(side, side, 4)[..., :3]


def assert_agrees(app, classifier, photo):
    give(app, "Choose photo", photo)
    ours, shown = classifier.predict(photo), probabilities(app)
    assert ours.in_scope
    assert next(iter(shown)) == ours.label
    assert shown == pytest.approx(ours.probabilities, abs=0.05)
    expect(app.locator("#verdict")).to_contain_text("Refer" if ours.refer else "No referral")
    pixels = load_pixels(photo, classifier.card.image_size_px, framing=classifier.card.framing)
    assert np.abs(crop(app) - pixels).mean() < 1.5


def test_it_warns_first_fits_a_phone_and_can_be_installed(app):
    expect(app.get_by_role("heading", name="For dermatoscope pictures only")).to_be_in_viewport()
    expect(app.get_by_text("not a medical device")).to_be_in_viewport()
    button = app.get_by_role("button", name="Take photo").bounding_box()
    assert (button["y"] > 600, button["height"] >= 48) == (True, True)
    assert app.evaluate("document.documentElement.scrollWidth") == 360
    errors = app.context.new_cdp_session(app).send("Page.getInstallabilityErrors")
    assert {error["errorId"] for error in errors["installabilityErrors"]} <= {"in-incognito"}


def test_it_gives_predicts_answers_also_for_a_large_sideways_photo(app, model, tmp_path):
    use_model(app, model)
    for label in CLASSES:
        draw_lesion(label, 1000).save(tmp_path / f"{label}.png")
        assert_agrees(app, Classifier(model), tmp_path / f"{label}.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    draw_lesion("mel", 1001).resize((4032, 3024)).save(tmp_path / "large.jpg", exif=exif)
    assert_agrees(app, Classifier(model), tmp_path / "large.jpg")
    expect(app.locator("#verdict")).to_be_focused()


def test_it_passes_the_bundled_models_check_kit(app, tmp_path):
    for case in write_kit(tmp_path):
        give(app, "Take photo", tmp_path / case.picture)
        assert np.abs(crop(app) - Image.open(tmp_path / case.input)).mean() <= case.input_tolerance
        if case.expected.in_scope:
            near = pytest.approx(case.expected.probabilities, abs=case.probability_tolerance)
            assert probabilities(app) == near
        else:
            expect(app.locator("#verdict")).to_have_text("Cannot assess this picture")
            assert probabilities(app) == {}


def test_a_bad_file_gets_a_clear_error_and_no_stale_answer(app, model, photo, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.new("RGB", (9, 9)).save(tmp_path / "tiny.png")
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[: photo.stat().st_size // 2])
    causes = {"notes.jpg": "is not an image", "cut.jpg": "is not an", "tiny.png": "is too small"}
    for name, cause in causes.items():
        give(app, "Choose photo", photo)
        give(app, "Choose photo", tmp_path / name)
        expect(app.get_by_role("alert")).to_contain_text(f"{name} {cause}")
        expect(app.locator("#answer")).to_be_hidden()
    damaged = bytearray(model.read_bytes())
    damaged[50_000] ^= 1
    (tmp_path / "damaged.tflite").write_bytes(damaged)
    for name, cause in (("notes.jpg", "has no model card"), ("damaged.tflite", "is damaged")):
        use_model(app, tmp_path / name)
        expect(app.get_by_role("alert")).to_contain_text(f"{name} {cause}")
        expect(app.locator("#model-name")).to_contain_text("built-in")


def test_it_works_offline_with_either_model(app, model, photo):
    use_model(app, model)
    expect(app.locator("#offline")).to_have_text("Works offline", timeout=60_000)
    app.server.shutdown()
    app.server.server_close()
    app.context.set_offline(True)
    app.reload()
    settle(app)
    assert_agrees(app, Classifier(model), photo)
    app.get_by_text("Model and speed").click()
    app.get_by_role("button", name="built-in").click()
    expect(app.locator("#model-name")).to_contain_text("built-in")
    app.get_by_role("button", name="Measure latency").click()
    expect(app.locator("#latency")).to_contain_text("ms an inference", timeout=60_000)


def test_a_label_with_html_shows_as_text(app, model, photo, tmp_path):
    card = Classifier(model).card
    content = io.BytesIO(model.read_bytes()[: card.model_bytes])
    with zipfile.ZipFile(content, "a") as archive:
        marked = replace(card, display_names=[MARKUP] * 4, licence=MARKUP, limits=[MARKUP])
        archive.writestr("card.json", marked.to_json())
    (tmp_path / "m.tflite").write_bytes(content.getvalue())
    use_model(app, tmp_path / "m.tflite")
    give(app, "Choose photo", photo)
    expect(app.locator("#classes .name").first).to_have_text(MARKUP)
    assert (app.locator("b").count(), app.title()) == (0, "edgeskin")


def test_it_agrees_with_predict_on_200_real_test_images(app, real_data):
    classifier = Classifier()
    records, _ = unseen_records(open_dataset(real_data / "ham10000"), [classifier])
    same = []
    for record in records[:: len(records) // 200][:200]:
        app.locator("#choose-file").set_input_files(record.sample.image.path)
        settle(app)
        ours, shown = classifier.predict(record.sample.image.path), list(probabilities(app))
        same.append(shown[:1] == [ours.label] * ours.in_scope)
    print(f"The same label on {sum(same)} of {len(same)}")
    assert (len(same), sum(same) >= 194) == (200, True)
