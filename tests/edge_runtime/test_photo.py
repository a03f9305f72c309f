import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from edgeskin import EdgeSkinError
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.photo import load_pixels, load_upright

PICTURE = draw_lesion("mel", 3, (320, 240))
# Linear RGB to the XYZ of the ICC connection space, from each space's published primaries.
SRGB = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
P3 = np.array([[0.5151, 0.2920, 0.1571], [0.2412, 0.6922, 0.0666], [-0.0011, 0.0419, 0.7841]])


def saved(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(
            file, quality=95, enc_params={"preset": "ultrafast"}, **options
        )
    elif kind == "AVIF":
        image.save(file, kind, quality=95, speed=10, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def difference(photo, reference=PICTURE):
    return np.abs(load_pixels(photo, 64).astype(int) - load_pixels(reference, 64)).mean()


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGB", "JPEG", {"quality": 95}),
        ("RGB", "JPEG", {"quality": 95, "progressive": True}),
        ("RGB", "MPO", {"quality": 95, "save_all": True, "append_images": [PICTURE.rotate(90)]}),
        ("CMYK", "JPEG", {"quality": 95}),
        ("CMYK", "TIFF", {}),
        ("RGBA", "PNG", {}),
        ("P", "PNG", {}),
        ("RGB", "WEBP", {"quality": 95}),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}),
        ("RGB", "BMP", {}),
        ("RGB", "HEIF", {}),
        ("RGB", "AVIF", {}),
    ],
)
def test_every_format_gives_the_same_picture(mode, kind, options):
    image = PICTURE.quantize(256) if mode == "P" else PICTURE.convert(mode)
    assert difference(saved(image, kind, **options)) < 1.5


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_grey_of_8_and_16_bits(kind):
    grey = PICTURE.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    for image in (grey, deep, grey.convert("LA")):
        assert difference(saved(image, kind), grey.convert("RGB")) == 0


def test_transparency_is_white_whatever_lies_under_it():
    assert (load_pixels(saved(Image.new("RGBA", (80, 80), (9, 0, 0, 0)), "PNG"), 64) == 255).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    tagged = saved(PICTURE, "PNG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(tagged)))
    assert difference(saved(PICTURE, kind, exif=exif.tobytes()), upright) < 2.5
    assert orientation == 1 or difference(PICTURE, upright) > 5


def test_display_p3_is_converted():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, column in zip((b"rXYZ", b"gXYZ", b"bXYZ"), P3.T, strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *np.round(column * 65536).astype(int))
    linear = ((np.asarray(PICTURE) / 255 + 0.055) / 1.055) ** 2.4 @ (np.linalg.inv(P3) @ SRGB).T
    in_p3 = Image.fromarray(np.round(255 * (1.055 * linear ** (1 / 2.4) - 0.055)).astype(np.uint8))
    assert difference(saved(in_p3, "PNG")) > 2
    for kind in ("PNG", "TIFF"):
        assert difference(saved(in_p3, kind, icc_profile=bytes(profile))) < 0.5
    assert difference(saved(in_p3, "HEIF", icc_profile=bytes(profile))) < 1.5


@given(st.integers(16, 300), st.integers(0, 300), st.booleans())
def test_centre_framing_gives_the_centre_square(side, margin, tall):
    pixels = np.zeros((side, side + 2 * margin, 3), np.uint8)
    pixels[:, margin : margin + side] = 200
    square = load_pixels(pixels.swapaxes(0, 1) if tall else pixels, 32, framing="centre")
    assert square.shape == (32, 32, 3)
    assert (square[2:-2, 2:-2] == 200).all()


def test_whole_framing_keeps_the_ends_of_a_wide_frame():
    pixels = np.zeros((90, 160, 3), np.uint8)
    pixels[:, :20] = 200
    assert (load_pixels(pixels, 32)[:, :3] == 200).all()


def test_a_jpeg_that_is_only_opened_gives_the_pixels_of_its_file_and_is_not_changed():
    content = saved(PICTURE, "JPEG")
    image = Image.open(io.BytesIO(content))
    assert np.array_equal(load_pixels(image, 32), load_pixels(content, 32))
    assert np.array_equal(np.asarray(image), np.asarray(Image.open(io.BytesIO(content))))


def test_an_image_whose_file_was_closed_is_explained(photo):
    with Image.open(photo) as image:
        pass
    with pytest.raises(EdgeSkinError, match="closed before it was read"):
        load_pixels(image, 32)


@pytest.mark.parametrize(
    "options",
    [{}, {"lossless": True}, {"save_all": True, "append_images": [Image.new("RGB", (319, 237))]}],
)
def test_webp_has_the_pixels_that_pillow_decodes(options):
    content = saved(PICTURE.crop((0, 0, 319, 237)), "WEBP", method=0, **options)
    assert difference(content, Image.open(io.BytesIO(content)).convert("RGB")) == 0


def test_a_heic_is_not_answered_from_its_thumbnail():
    content = saved(PICTURE, "HEIF", thumbnails=[128])
    whole = pillow_heif.open_heif(content)
    assert whole.info["thumbnails"]
    assert difference(content, whole.to_pillow()) == 0


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"no tags in here", b"MM\0*\xff\xff\xff\xff", b"II*\0"])
@pytest.mark.filterwarnings("ignore")
def test_exif_that_cannot_be_parsed_is_ignored(kind, exif):
    assert difference(saved(PICTURE, kind, exif=b"Exif\0\0" + exif), saved(PICTURE, kind)) == 0


def test_the_upright_photo_keeps_its_proportions():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(PICTURE, "PNG", exif=exif)
    assert load_upright(content).tobytes() == PICTURE.rotate(-90, expand=True).tobytes()
    assert load_upright(content, 100).size == (75, 100)


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    packed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(packed)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (b"", "empty"),
        (b"name,label\n", "not an image"),
        (saved(PICTURE, "JPEG")[:3000], "truncated"),
        (saved(PICTURE, "PNG")[:9000], "truncated"),
        (saved(PICTURE, "HEIF")[:3000], "truncated"),
        (saved(PICTURE, "WEBP")[:900], "damaged"),
        (saved(PICTURE, "GIF"), "is a GIF"),
        (bytes(128) + b"DICM" + bytes(99), "is a DICOM file"),
        (saved(PICTURE, "TIFF", tiffinfo={0xC612: b"\1\4\0\0"}), "raw file"),
        (saved(PICTURE, "TIFF", tiffinfo={254: 1}), "raw file"),
        (np.zeros((99, 99, 3), np.float32), "uint8"),
        (np.zeros((99, 99), np.uint8), "shape"),
        (saved(PICTURE.convert("F"), "TIFF"), "32-bit"),
        (PICTURE.resize((40, 15)), "too small"),
        (png_header(16000, 14000), "200 megapixels"),
        (png_header(90000, 90000), "200 megapixels"),
        ("no-such-photo.jpg", "no-such-photo.jpg cannot be read"),
        (None, "NoneType"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(photo, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        load_pixels(photo, 64)


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP"]),
    st.integers(0, 400),
    st.binary(min_size=1, max_size=4),
)
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_gives_pixels_or_our_error(kind, place, junk):
    content = bytearray(saved(PICTURE.resize((64, 48)), kind))
    content[place : place + len(junk)] = junk
    try:
        shape = load_pixels(bytes(content), 32).shape
    except EdgeSkinError:
        return
    assert shape == (32, 32, 3)


@pytest.mark.filterwarnings("error")
def test_a_200_megapixel_photo_works():
    assert (load_pixels(saved(Image.new("L", (16320, 12240), 90), "JPEG"), 224) == 90).all()
