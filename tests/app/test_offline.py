"""The app says "Works offline" exactly when it does."""

import pytest
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.app import build_site

pytestmark = pytest.mark.slow
NOT_SAVED = "Not saved for offline use yet"
EVICT = "async () => { for (const name of await caches.keys()) await caches.delete(name); }"


def test_it_can_be_installed_asks_to_be_kept_and_works_offline(app, toy, format_1, drawings):
    app.add_init_script("navigator.storage.persist = async () => (window.askedToPersist = true)")
    app.open().use_model(format_1)
    app.wait_until_saved()
    assert app.evaluate("window.askedToPersist") is True
    errors = app.context.new_cdp_session(app.page).send("Page.getInstallabilityErrors")
    assert {error["errorId"] for error in errors["installabilityErrors"]} <= {"in-incognito"}

    app.disconnect()
    app.reopen()
    expect(app["#model-name"]).to_contain_text("your own file")
    app.open_settings()
    app.press("Go back to the built-in model")
    app.settle().choose(drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))
    app.wait_until_saved()
    app.press("Measure latency")
    expect(app["#latency"]).to_contain_text("ms an inference")


@pytest.mark.parametrize("dropped", ["internal.wasm", "model.tflite"])
def test_a_first_visit_that_is_cut_off_says_so_and_recovers(app, toy, drawings, dropped):
    app.server.dropped = dropped
    app.open()
    expect(app.get_by_role("alert")).to_contain_text("not saved for offline use yet")
    expect(app["#offline"]).to_have_text(NOT_SAVED)
    app.disconnect()
    app.reconnect()
    app.wait_until_saved()
    app.choose(drawings["dark"])
    app.assert_shows(Classifier(toy).predict(drawings["dark"]))
    expect(app.get_by_role("alert")).to_be_empty()


def test_evicted_caches_are_noticed_and_refilled(app):
    app.open().wait_until_saved()
    app.disconnect()
    app.evaluate(EVICT)
    app.come_back()
    expect(app["#offline"]).to_have_text(NOT_SAVED)
    app.reload()
    expect(app["body"]).to_contain_text("not saved for offline use yet")

    app.reconnect()
    app.reopen()
    app.wait_until_saved()
    app.disconnect()
    app.reopen()
    expect(app["#model-name"]).to_contain_text("toy.tflite")


def test_a_new_version_of_the_app_is_announced(app, toy, tmp_path):
    app.open().wait_until_saved()
    (tmp_path / "text.toml").write_text('[page]\ntake = "Snap"')
    app.server.deploy(build_site(toy, text=tmp_path / "text.toml"))
    app.come_back()
    expect(app["#update"]).to_be_visible()
    app.press("Reload")
    expect(app["#take"]).to_have_text("Snap")
    app.settle().wait_until_saved()
    expect(app["#update"]).to_be_hidden()
    assert len(app.evaluate("caches.keys()")) == 2  # The old version's is gone.
