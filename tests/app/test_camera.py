"""The live camera, with Chromium's fake capture device, and what takes its place."""

import pytest
from playwright.sync_api import expect

from edgeskin import Classifier

pytestmark = pytest.mark.slow


def test_the_live_camera_guides_answers_and_is_switched_off(app, toy, drawings):
    app.context.grant_permissions(["camera"])
    app.open()
    for button, photos in (("Take photo", 1), ("Take another", 2)):
        app.press(button)
        expect(app["#shutter"]).to_be_enabled()
        track = app.evaluate_handle("preview.srcObject.getVideoTracks()[0]")
        video, guide = app["#preview"].bounding_box(), app["#guide circle"].last.bounding_box()
        for start, length in (("x", "width"), ("y", "height")):
            centres = [box[start] + box[length] / 2 for box in (video, guide)]
            assert centres[0] == pytest.approx(centres[1], abs=1)
        assert 150 < guide["width"] < 270  # The video is 360 by 270 on the screen.
        app.press("Capture")
        expect(app["figure:visible"]).to_have_count(photos)
        expect(app["dialog"]).to_be_hidden()
        app.settle().assert_shows(Classifier(toy).predict(drawings["dark"]), tolerance=0.03)
        assert track.evaluate("track => track.readyState") == "ended"

    app.press("Take photo")
    expect(app["#shutter"]).to_be_enabled()
    track = app.evaluate_handle("preview.srcObject.getVideoTracks()[0]")
    app.keyboard.press("Escape")
    expect(app["#take"]).to_be_focused()
    expect(app["#preview"]).to_have_js_property("srcObject", None)
    assert track.evaluate("track => track.readyState") == "ended"


def test_a_refused_camera_leaves_the_camera_app(app, toy, drawings):
    app.context.grant_permissions([])
    app.open().press("Take photo")
    expect(app["#camera-hint"]).to_contain_text("blocked or not available")
    app.give("Use the camera app", drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))


def test_it_works_over_plain_http_from_another_computer(app, toy, make_toy, drawings):
    app.open(lan=True)
    assert app.evaluate("isSecureContext") is False
    expect(app["#offline"]).to_have_text("Works only on this network")
    app.disconnect()  # An open page needs nothing more.
    app.give("Take photo", drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))
    assert app.pixel_errors(drawings["dark"], Classifier(toy).card).max() == 0
    app.use_model(make_toy("mine.tflite"))
    expect(app["#notice"]).to_contain_text("until you close or reload")
    expect(app["#model-name"]).to_contain_text("mine.tflite")
