"""Which model answers, and that the user is always told."""

import pytest
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.app import build_site

pytestmark = pytest.mark.slow
# Changes one byte of the graph of every model in the caches.
DAMAGE_STORED_MODELS = """async () => {
    for (const name of await caches.keys()) {
        const cache = await caches.open(name);
        for (const request of await cache.keys()) {
            if (!/model(.tflite)?$/.test(request.url)) continue;
            const stored = await cache.match(request);
            const bytes = new Uint8Array(await stored.arrayBuffer());
            bytes[500] ^= 1;
            await cache.put(request, new Response(bytes, { headers: stored.headers }));
        }
    }
}"""


def test_an_own_model_is_kept_and_named_on_the_first_screen_and_the_answer(app, format_1, drawings):
    app.open().use_model(format_1)
    app.reopen()
    expect(app["#intro .model-name"]).to_contain_text("model-int8.tflite (your own file")
    expect(app["#intro"]).to_contain_text("dermatoscope pictures only")
    app.choose(drawings["dark"])
    app.assert_shows(Classifier(format_1).predict(drawings["dark"]), tolerance=0.01)
    expect(app[".verdict .model-name"]).to_contain_text("model-int8.tflite (your own file")
    expect(app[".verdict .model-name"]).to_be_in_viewport()
    expect(app["#heat-control"]).to_be_hidden()

    app.open_settings()
    app.press("Go back to the built-in model")
    expect(app["#intro .model-name"]).to_have_text("Model: toy.tflite (built-in)")
    expect(app["#answer"]).to_be_hidden()
    expect(app["#own"]).to_be_focused()


def test_a_bad_model_file_changes_nothing_and_its_error_takes_the_focus(app, toy, tmp_path):
    good = toy.read_bytes()
    files = {
        "notes.tflite": (b"not a model", "has no model card"),
        "cut.tflite": (good[:-200], "has no model card"),
        "weights.tflite": (good[:500] + bytes([good[500] ^ 1]) + good[501:], "is damaged"),
        "card.tflite": (good.replace(b'threshold": 0.2', b'threshold": 0.9'), "is damaged"),
    }
    app.open()
    for name, (content, cause) in files.items():
        (tmp_path / name).write_bytes(content)
        app.use_model(tmp_path / name)
        expect(app.get_by_role("alert")).to_contain_text(f"{name} {cause}")
        expect(app.get_by_role("alert")).to_be_focused()
        expect(app.get_by_role("alert")).to_be_in_viewport()
        expect(app["#model-name"]).to_contain_text("toy.tflite (built-in)")


def test_damaged_stored_models_give_way_to_a_fresh_built_in_one(app, toy, format_1, drawings):
    app.open().use_model(format_1)
    app.wait_until_saved()
    app.evaluate(DAMAGE_STORED_MODELS)
    app.reopen()
    expect(app["#notice"]).to_contain_text("model-int8.tflite is damaged and was removed")
    app.choose(drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))
    assert app.evaluate("caches.match('own-model')") is None


def test_a_model_that_there_is_no_room_to_save_is_not_used(app, toy, drawings):
    app.open().wait_until_saved()
    limit = {"origin": app.origin, "quotaSize": 1}
    app.context.new_cdp_session(app.page).send("Storage.overrideQuotaForOrigin", limit)
    app.use_model(Classifier("small").path)
    expect(app.get_by_role("alert")).to_contain_text("was not loaded: there is no room")
    expect(app["#model-name"]).to_contain_text("toy.tflite (built-in)")
    app.choose(drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))


def test_a_newly_deployed_model_is_announced_and_takes_over(app, site, make_toy, drawings):
    app.open().wait_until_saved()
    cautious = make_toy("cautious.tflite", refer_threshold=0.001)  # The weights are the same.
    app.server.deploy(build_site(cautious))
    app.reopen()
    expect(app["#notice"]).to_contain_text("A new model has been installed")
    expect(app["#intro .model-name"]).to_contain_text("cautious.tflite")
    app.choose(drawings["light"])
    expect(app["#verdict"]).to_have_text("Refer: see a clinician")

    # While a lesion's answer is shown, its model stays. And a damaged upload never takes over.
    app.server.deploy(site | {"model.tflite": site["model.tflite"][:-200]})
    app.come_back()
    expect(app["#notice"]).to_contain_text("could not be downloaded")
    app.server.deploy(site)
    app.come_back()
    expect(app["#notice"]).to_contain_text("starts with the next lesion")
    expect(app.settle()[".verdict .model-name"]).to_contain_text("cautious.tflite")
    app.choose(drawings["light"])
    expect(app["#verdict"]).to_have_text("No referral flagged")
    expect(app[".verdict .model-name"]).to_contain_text("toy.tflite")
    expect(app["#update"]).to_be_hidden()
