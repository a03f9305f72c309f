"""Colours that can be read on both a white and a dark page."""

import colorsys

_TEN = (
    *("#1f83c4", "#e8780c", "#2a9d4b", "#dc3c46", "#9467d0"),
    *("#a9714f", "#d85fb4", "#828a94", "#a3a015", "#12a8b8"),
)


def colours(count: int) -> list[str]:
    """`count` different colours."""
    if count <= len(_TEN):
        return list(_TEN[:count])
    channels = (colorsys.hls_to_rgb(n / count, (0.4, 0.58)[n % 2], 0.7) for n in range(count))
    return ["#" + bytes(round(255 * value) for value in each).hex() for each in channels]
