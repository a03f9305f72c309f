"""What the app says about a lesion, compared with what the library says."""

import numpy as np
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.app import build_site
from edgeskin.app.text import ENGLISH

pytestmark = pytest.mark.slow
HEAT_OPACITY = 0.55
MARKUP = '<img src=x onerror="document.title=1"><b>mel</b>'


def assert_shows_heat_map(app, prediction):
    opacity = app.canvas(".heat")[..., 3] / 255
    cells = Image.fromarray(np.float32(prediction.heat_map))
    heat = np.asarray(cells.resize(opacity.shape, Image.Resampling.BILINEAR))
    is_line = opacity == 1
    assert is_line.mean() < 0.2
    assert np.abs(opacity - HEAT_OPACITY * heat)[~is_line].max() < 0.01


def test_it_gives_the_librarys_answer_and_heat_map(app, toy, drawings):
    app.open()
    for name, verdict in (("light", "No referral flagged"), ("dark", "Refer: see a clinician")):
        app.give("Choose photo", drawings[name])
        prediction = Classifier(toy).predict(drawings[name])
        app.assert_shows(prediction)
        expect(app["#verdict"]).to_have_text(verdict)
        expect(app["#verdict"]).to_be_focused()
    assert_shows_heat_map(app, prediction)
    assert app.canvas(".heat")[..., 3].max() == 255  # a contour line
    assert app[".heat"].bounding_box() == app[".pixels"].bounding_box()
    expect(app.get_by_text("where the model looked, not where cancer is")).to_be_visible()
    app.get_by_label("Show the heat map").uncheck()
    expect(app[".heat"]).to_be_hidden()


def test_it_runs_what_convert_writes(app, model, photo):
    app.open().use_model(model)
    app.choose(photo)
    prediction = Classifier(model).predict(photo)
    app.assert_shows(prediction, tolerance=0.01)
    assert_shows_heat_map(app, prediction)


def test_it_says_why_it_cannot_assess_and_that_a_failed_retake_is_a_referral(
    app, toy, drawings, tmp_path
):
    grey = Image.open(drawings["grey"])
    noise = np.random.default_rng(0).integers(0, 256, (16, 16), np.uint8)
    pictures = {
        "too_dark": (grey.point(lambda level: level // 5), "It is too dark"),
        "no_lesion": (Image.new("L", (99, 99), 180), "No lesion is in view"),
        "blurred": (grey.filter(ImageFilter.GaussianBlur(30)), "It is blurred"),
        "unfamiliar": (Image.fromarray(noise), "It is unlike the pictures"),
    }
    app.open()
    for reason, (picture, words) in pictures.items():
        picture.save(tmp_path / "photo.png")
        assert Classifier(toy).predict(tmp_path / "photo.png").reason == reason
        app.choose(tmp_path / "photo.png")
        expect(app["#verdict"]).to_have_text("Cannot assess this picture")
        expect(app["#reason"]).to_contain_text(words)
        expect(app["#reason"]).to_contain_text("refer the person")
        assert (app.probabilities(), app[".heat"].count()) == ({}, 0)


def test_several_photos_of_a_lesion_give_the_librarys_one_answer(app, toy, drawings, tmp_path):
    dark, light, grey = drawings["dark"], drawings["light"], drawings["grey"]
    classifier = Classifier(toy)
    app.open().choose(light)
    app.give("Choose another", dark, grey)
    app.assert_shows(classifier.predict_lesion([light, dark, grey]))
    expect(app["#several"]).to_contain_text("from 2 of its 3 photos")

    (tmp_path / "bad.jpg").write_text("not a picture")
    app.give("Choose another", tmp_path / "bad.jpg")
    expect(app.get_by_role("alert")).to_contain_text("bad.jpg is not an image")
    app.assert_shows(classifier.predict_lesion([light, dark, grey]))

    for photos in ([light], [light, grey], [light, grey, grey]):  # Each is a new lesion.
        app.choose(*photos)
        app.assert_shows(classifier.predict_lesion(photos))
        expect(app["figure"]).to_have_count(len(photos))
    app.choose(*[light] * 9)
    expect(app.get_by_role("alert")).to_contain_text("at most 8 photos")


def test_a_new_photo_clears_the_old_answer_at_once_and_stops_the_measuring(app, toy, drawings):
    app.open().choose(drawings["light"])
    app.open_settings()
    app.evaluate("""() => {
        const input = document.querySelector("#choose-file");
        input.addEventListener("change", () => (window.wasHidden = answer.hidden));
        performance.now = () => 0;  // The measuring would never end by itself.
    }""")
    app.press("Measure latency")
    app.choose(drawings["dark"])
    assert app.evaluate("window.wasHidden") is True
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))
    expect(app["#latency"]).to_be_empty()


def test_text_from_a_model_stays_text(app, make_toy, drawings):
    marked = make_toy("<b>.tflite", display_names=[MARKUP] * 2, licence=MARKUP, limits=[MARKUP])
    app.open().use_model(marked)
    app.choose(drawings["dark"])
    expect(app["#classes .name"].first).to_have_text(MARKUP)
    assert (app["b"].count(), app.title()) == (0, "edgeskin")


def test_a_translation_replaces_every_word(app, toy, drawings, tmp_path):
    english = ENGLISH.read_text(encoding="utf-8")
    lines = []
    for line in english.splitlines():
        key, equals, message = line.partition(' = "')
        if equals and key not in ("language", "direction") and not key.startswith("#"):
            line = f'{key} = "«{message.removesuffix(chr(34))}»"'
        lines.append(line.replace('"en"', '"de"').replace("[classes]", '[classes]\nmel = "«M»"'))
    (tmp_path / "text.toml").write_text("\n".join(lines), encoding="utf-8")
    app.server.deploy(build_site(toy, text=tmp_path / "text.toml"))
    app.open().choose(drawings["dark"])
    shown = [line.strip() for line in app["body"].inner_text().splitlines()]
    untranslated = [line for line in shown if "«" not in line and any(map(str.isalpha, line))]
    assert untranslated == ["edgeskin", "dark.jpg", "melanocytic nevus"]
    expect(app["#score"]).to_contain_text("20,0")
