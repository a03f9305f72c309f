"""The app gives the model the pixels that edgeskin's own loader gives it."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from playwright.sync_api import expect

from edgeskin import Classifier
from edgeskin.app import build_site
from edgeskin.kit import write_kit

pytestmark = pytest.mark.slow


def texture(size):
    """Colour noise at two scales, in which any slip of a resizer or a turn shows."""
    random = np.random.default_rng(0)
    coarse = Image.fromarray(random.integers(0, 256, (9, 7, 3), np.uint8)).resize(size)
    fine = Image.fromarray(random.integers(0, 256, (*size[::-1], 3), np.uint8))
    return Image.blend(coarse, fine, 0.3)


def turned(orientation, endian=">"):
    exif = Image.Exif()
    exif.endian = endian
    exif[0x0112] = orientation
    return exif


def swapped_profile():
    """sRGB's profile, with the red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


def gamma_chunk():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    return chunks


# name: size, mode, Pillow's options for saving, and the largest difference allowed in any byte
FILES = {
    "enlarged.jpg": ((41, 30), "RGB", {}, 0),
    "full-scale.jpg": ((151, 101), "RGB", {"subsampling": "4:2:2"}, 0),
    "half-scale.jpg": ((201, 151), "RGB", {"subsampling": "4:4:4"}, 0),
    "quarter-scale.jpg": ((301, 403), "RGB", {"progressive": True}, 0),
    "eighth-scale.jpg": ((3301, 1001), "RGB", {}, 0),
    "grey.jpg": ((201, 151), "L", {}, 0),
    "little-endian.jpg": ((201, 151), "RGB", {"exif": turned(6, "<")}, 0),
    **{f"turn-{n}.jpg": ((201, 151), "RGB", {"exif": turned(n)}, 0) for n in range(2, 9)},
    "xmp-turn.jpg": ((201, 151), "RGB", {"xmp": b'<x tiff:Orientation="6"/>'}, 0),
    "reduced.png": ((1003, 601), "RGB", {}, 0),
    "square-blocks.png": ((601, 700), "RGB", {}, 0),
    "gamma.png": ((201, 151), "RGB", {"pnginfo": gamma_chunk()}, 0),
    "lossless.webp": ((201, 151), "RGB", {"lossless": True}, 0),
    "broken-profile.jpg": ((201, 151), "RGB", {"icc_profile": b"not a profile"}, 0),
    "profile.jpg": ((201, 151), "RGB", {"icc_profile": swapped_profile()}, 2),
    "profile.png": ((201, 151), "RGB", {"icc_profile": swapped_profile()}, 2),
    "cmyk.jpg": ((101, 91), "CMYK", {}, 2),
}


def test_files_of_every_kind_give_the_loaders_pixels_in_both_framings(app, make_toy, tmp_path):
    app.open()
    for name, (size, mode, options, _) in FILES.items():
        texture(size).convert(mode).save(tmp_path / name, **options)
    for framing in ("whole", "centre"):
        model = make_toy(framing=framing)
        app.use_model(model)
        card, too_far = Classifier(model).card, {}
        for name, (*_, allowed) in FILES.items():
            app.choose(tmp_path / name)
            if (worst := app.pixel_errors(tmp_path / name, card).max()) > allowed:
                too_far[name] = worst
        assert too_far == {}, framing


def test_it_passes_the_small_models_check_kit(app, tmp_path):
    app.server.deploy(build_site("small"))
    app.open()
    for case in write_kit(tmp_path, "small"):
        app.choose(tmp_path / case.picture)
        difference = app.canvas(".pixels")[..., :3] - np.asarray(Image.open(tmp_path / case.input))
        assert np.abs(difference).mean() <= case.input_tolerance
        app.assert_shows(case.expected, case.probability_tolerance)


def test_it_gives_predicts_label_and_referral_on_full_size_photos(app, real_data):
    app.server.deploy(build_site("small"))
    app.open()
    classifier = Classifier("small")
    photos = [*real_data.glob("full-size/*.jpg"), *real_data.glob("originals/*.jpg")]
    assert len(photos) > 100
    for photo in photos:
        app.choose(photo)
        ours = classifier.predict(photo)
        assert app.pixel_errors(photo, classifier.card).max() == 0, photo.name
        app.assert_shows(ours, 0.01)
        assert list(app.probabilities())[:1] == [ours.label] * ours.in_scope, photo.name


def test_a_bad_photo_gets_its_cause_and_no_stale_answer(app, drawings, tmp_path):
    whole = drawings["dark"].read_bytes()
    size_at = whole.index(b"\xff\xc0") + 5
    contents = {
        "notes.jpg": (b"not a picture", "is not an image"),
        "empty.jpg": (b"", "is empty"),
        "cut.jpg": (whole[: len(whole) // 2], "is not an image, or is damaged"),
        "iphone.jpg": (b"\0\0\0\x18ftypheic" + bytes(99), "is a HEIC file, which this browser"),
        "huge.jpg": (whole[:size_at] + b"\xf0\0\xf0\0" + whole[size_at + 4 :], "has more than 200"),
    }
    for name, (content, _) in contents.items():
        (tmp_path / name).write_bytes(content)
    texture((9, 9)).save(tmp_path / "tiny.png")
    texture((99, 99)).save(tmp_path / "scan.tif")
    causes = {name: cause for name, (_, cause) in contents.items()}
    causes |= {"tiny.png": "is too small", "scan.tif": "is a TIFF file, which this browser"}
    app.open()
    for name, cause in causes.items():
        app.choose(drawings["light"])
        app.choose(tmp_path / name)
        expect(app.get_by_role("alert")).to_contain_text(f"{name} {cause}")
        expect(app["#answer"]).to_be_hidden()
