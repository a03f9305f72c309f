"""Every screen can be read and used on a small phone, either way up, with large text."""

import subprocess

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
# The words that run off the side of the screen or are broken across lines.
UNREADABLE_WORDS = """() => {
    const root = document.querySelector("dialog[open]") ?? document.body;
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), unreadable = [];
    const width = document.documentElement.clientWidth;
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/\\p{L}+/gu)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const boxes = [...range.getClientRects()];
            const isOutside = boxes.some((box) => box.left < 0 || box.right > width);
            if (boxes.length > 1 || isOutside) unreadable.push(word[0]);
        }
    }
    return unreadable;
}"""
IS_UNCOVERED = """element => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every(
        (y) => element.contains(document.elementFromPoint((left + right) / 2, y)));
}"""


@pytest.fixture
def screens(app, make_toy, drawings, tmp_path):
    """Goes through the screens. For each, it yields the element that must be seen at once."""
    longest = ["actinic keratosis / intraepithelial carcinoma", "dermatofibroma"]
    app.context.grant_permissions(["camera"])
    (tmp_path / "empty.jpg").touch()
    app.open().use_model(make_toy(display_names=longest))

    def visit():
        app.choose(tmp_path / "empty.jpg")  # It also shows the first screen.
        yield app["#error"]
        for names in (["light"], ["grey"], ["dark", "light", "grey"]):
            app.choose(*(drawings[name] for name in names))
            yield app["#verdict"]
        app.press("Take photo")
        expect(app["#shutter"]).to_be_enabled()
        yield app["#shutter"]
        app.press("Cancel")

    return visit


def test_the_first_screen_says_what_the_app_does_clear_of_a_notch(app):
    insets = {"insets": {"top": 40, "bottom": 30}}
    app.context.new_cdp_session(app.page).send("Emulation.setSafeAreaInsetsOverride", insets)
    app.open()
    for words in ("whether to refer", "not a medical device", "toy.tflite"):
        assert app.get_by_text(words).first.evaluate(IS_UNCOVERED), words
    assert app["h1"].bounding_box()["y"] >= 40
    button = app["#take"].bounding_box()
    assert button["height"] >= 48
    assert 580 < button["y"] + button["height"] <= 610


def test_large_text_breaks_no_word_and_hides_no_verdict(app, screens):
    for width, height, percent in (
        (360, 640, 150),
        (360, 640, 200),
        (640, 360, 100),
        (640, 360, 200),
    ):
        app.set_viewport_size({"width": width, "height": height})
        app["html"].evaluate(f"html => html.style.fontSize = '{percent}%'")
        for element in screens():
            assert app.evaluate(UNREADABLE_WORDS) == [], (width, percent)
            assert app.evaluate("document.documentElement.scrollWidth") == width
            assert element.evaluate(IS_UNCOVERED), (width, percent, element)


def test_axe_finds_nothing_on_any_screen_light_or_dark(app, screens, tmp_path):
    install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "axe-core@4.14.1"]
    subprocess.run([*install, "--prefix", tmp_path], check=True)
    app.evaluate((tmp_path / "node_modules/axe-core/axe.min.js").read_text(encoding="utf-8"))
    for _ in screens():
        for scheme in ("light", "dark"):
            app.emulate_media(color_scheme=scheme)
            results = app.evaluate("axe.run({ preload: false })")
            assert results["passes"]
            assert [(v["id"], v["nodes"][0]["html"]) for v in results["violations"]] == []
