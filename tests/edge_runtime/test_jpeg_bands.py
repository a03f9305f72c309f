import io

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

from edgeskin import EdgeSkinError
from edgeskin.edge_runtime.decoding import jpeg_bands
from edgeskin.edge_runtime.decoding.jpeg_bands import cut, decode_in_bands
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.parallel import limited_cores, ordered_map

NOISE = np.random.default_rng(0).integers(0, 256, (700, 600, 3), np.uint8)
SCALES = st.sampled_from([2, 4, 8])


def jpeg(width=72, height=420, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(NOISE[:height, :width]).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def decoded_whole(content, scale):
    image = Image.open(io.BytesIO(content))
    image.draft(None, (image.width // scale, image.height // scale))
    return np.asarray(image)


@settings(max_examples=150)
@given(
    st.integers(8, 130),
    st.integers(290, 700),
    st.sampled_from(["4:4:4", "4:2:2", "4:2:0"]),
    st.sampled_from(
        [{"restart_marker_rows": 1}, *({"restart_marker_blocks": n} for n in (1, 2, 5))]
    ),
    st.booleans(),
    SCALES,
    st.integers(2, 8),
)
def test_bands_give_the_pixels_of_a_whole_decode(
    width, height, subsampling, restarts, optimize, scale, count
):
    content = jpeg(width, height, subsampling=subsampling, optimize=optimize, **restarts)
    banded = decode_in_bands(content, scale, count)
    assume(banded is not None or restarts != {"restart_marker_blocks": 5})
    assert np.array_equal(banded, decoded_whole(content, scale))


PLAIN = jpeg(restart_marker_rows=1)


@pytest.mark.parametrize(
    "content",
    [
        jpeg(),
        jpeg(restart_marker_rows=1, progressive=True),
        jpeg(restart_marker_rows=1, mode="L"),
        jpeg(restart_marker_rows=1, mode="CMYK"),
        PLAIN[:-500],
        PLAIN.replace(b"\xff\xd3", b"\xff\xd4"),
        PLAIN.replace(b"\xff\xd3", b""),
        b"",
    ],
    ids=range(8),
)
def test_an_unusual_file_is_not_cut(content):
    assert cut(content, 2) == []


def test_a_thumbnail_before_and_a_second_picture_after_are_passed_over():
    small = jpeg(16, 300, restart_marker_rows=1)
    content = jpeg(restart_marker_rows=1, exif=b"Exif\0\0" + small) + small
    assert np.array_equal(decode_in_bands(content, 4, 3), decoded_whole(PLAIN, 4))


@settings(max_examples=400)
@given(
    st.one_of(st.integers(0, 640), st.integers(0, len(PLAIN))),
    st.integers(0, 3),
    st.one_of(st.binary(max_size=3), st.sampled_from([b"\xff", b"\xff\xd0", b"\xff\xd9"])),
    SCALES,
)
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_gives_the_same_outcome_on_one_core_as_on_three(at, cut_out, junk, scale):
    def outcome(cores):
        try:
            with limited_cores(cores):
                return load_pixels(PLAIN[:at] + junk + PLAIN[at + cut_out :], 72 // scale).tobytes()
        except EdgeSkinError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edgeskin.edge_runtime.decoding.sources._BANDED_BYTES", range(10**6))
        assert outcome(3) == outcome(1)


def test_one_photo_is_split_over_the_cores_and_a_folders_photos_are_not(monkeypatch):
    counts = []
    monkeypatch.setattr(jpeg_bands, "cut", lambda *args: counts.append(args[1]) or cut(*args))
    monkeypatch.setattr("edgeskin.parallel.core_count", lambda: 4)
    content = jpeg(600, 700, quality=95, restart_marker_rows=1)
    alone = load_pixels(content, 64)
    for pixels in ordered_map(lambda each: load_pixels(each, 64), [content] * 2):
        assert np.array_equal(pixels, alone)
    assert counts == [4]
