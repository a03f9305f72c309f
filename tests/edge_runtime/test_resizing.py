import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from edgeskin.edge_runtime import resizing
from edgeskin.parallel import limited_cores

NOISE = np.random.default_rng(0).integers(0, 256, (400, 400, 4), np.uint8)


@settings(max_examples=150)
@given(
    st.integers(8, 400),
    st.integers(8, 400),
    st.integers(4, 24),
    st.sampled_from(["whole", "centre"]),
    st.sampled_from(["array", "BGR view", "turned view", "RGB", "RGBA", "P", "L"]),
)
def test_strips_on_threads_give_the_pixels_of_one_pillow_resize(width, height, size, framing, kind):
    pixels = NOISE[:height, :width]
    image = Image.fromarray(pixels).convert(kind if kind in Image.MODES else "RGB")
    picture = {
        "array": pixels[..., :3].copy(),
        "BGR view": pixels[..., 2::-1].copy()[..., ::-1],
        "turned view": pixels[..., :3].swapaxes(0, 1).copy().swapaxes(0, 1),
    }.get(kind, image)
    across, down = (width, height) if framing == "whole" else (min(width, height),) * 2
    box = (width - across) / 2, (height - down) / 2, (width + across) / 2, (height + down) / 2
    plain = image.convert("RGB") if kind == "P" else image
    expected = plain.resize((size, size), Image.Resampling.BILINEAR, box, reducing_gap=3)
    if expected.mode == "RGBA":
        page = Image.new("RGB", expected.size, "white")
        page.paste(expected, mask=expected)
        expected = page
    with pytest.MonkeyPatch.context() as patch, limited_cores(3):
        patch.setattr(resizing, "_STRIP_PIXELS", 9000)
        patch.setattr(resizing, "_PIXELS_FOR_A_THREAD", 20000)
        square = resizing.to_square(picture, (width, height), size, framing, "")
    assert np.array_equal(square, expected)


@pytest.mark.parametrize("block", [(16, 16), (17, 16), (40, 30)])
def test_the_sum_of_a_large_white_block_does_not_overflow(block):
    assert (resizing.block_means(np.full((70, 90, 3), 255, np.uint8), block) == 255).all()
