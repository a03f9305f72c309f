"""Decoding one JPEG on several cores, by cutting it into bands at its restart markers.

A JPEG's compressed data (its "scan") is a run of MCUs: blocks of 8 or 16 pixels a side, in reading
order. Each depends on the one before, except after a restart marker, which iPhones and Samsungs
write at regular intervals. So the data between two markers that start a row is a picture in its
own right, once it is given the file's header with a smaller height. See ITU-T T.81, annex B.
"""

import io
import math
import struct
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from edgeskin.arrays import Labels
from edgeskin.parallel import map_at_once

# A marker is the byte 0xFF, then one of these.
_BASELINE_FRAME, _START_OF_SCAN, _RESTART_INTERVAL, _END = 0xC0, 0xDA, 0xDD, 0xD9
_FIRST_RESTART = 0xD0  # Restart markers count from it in a cycle.
_CYCLE = 8
_KEPT = (0xC4, 0xDB, 0xE0, 0xEE)  # Huffman and quantization tables; the colour space (JFIF, Adobe)
_METADATA = (*range(0xE0, 0xF0), 0xFE)
# An MCU's width and height for 4:4:4, 4:2:2 and 4:2:0, by the three channels' sampling factors.
_MCU_PX = {b"\x11\x11\x11": (8, 8), b"\x21\x11\x11": (16, 8), b"\x22\x11\x11": (16, 16)}


@dataclass(frozen=True)
class _Header:
    segments: bytes  # all that a decoder needs before the scan
    height_at: int  # where in `segments` the picture's height is
    height_px: int
    mcu_height_px: int
    mcus_across: int
    interval: int  # MCUs from one restart marker to the next
    scan_at: int  # where in the file the scan starts


def decode_in_bands(content: bytes, scale: int, count: int) -> Image.Image | None:
    """The JPEG at 1/`scale` of its size, from up to `count` threads. None: decode it whole.

    The pixels are those of a whole decode. At full size they would not be, because libjpeg then
    blends the colour of neighbouring rows, so `scale` must be 2, 4 or 8.
    """

    def decode(band: bytes) -> Image.Image:
        image = JpegImageFile(io.BytesIO(band))
        image.draft(None, (image.width // scale, image.height // scale))
        image.decodermaxblock = len(band)  # In one call, which releases the GIL.
        image.load()
        return image

    bands = cut(content, count) if scale > 1 else []
    if not bands:
        return None
    try:
        parts = map_at_once(decode, bands)
    except (OSError, SyntaxError, ValueError):
        return None  # A whole decode will say what is wrong with the file.
    whole = Image.new("RGB", (parts[0].width, sum(part.height for part in parts)))
    top = 0
    for part in parts:
        whole.paste(part, (0, top))
        top += part.height
    return whole


def cut(content: bytes, count: int) -> list[bytes]:
    """Two to `count` JPEG files, from the top down, or none if the file is at all unusual."""
    header = _read_header(content)
    if header is None:
        return []
    rows = math.ceil(header.height_px / header.mcu_height_px)
    ends = _interval_ends(content, header, math.ceil(rows * header.mcus_across / header.interval))
    # A band starts both a row and a cycle of markers, so its markers need no renumbering.
    step = math.lcm(header.mcus_across, _CYCLE * header.interval) // header.mcus_across
    nearest = {round(rows * band / count / step) * step for band in range(1, count)}
    cuts = sorted(row for row in nearest if 0 < row < rows - 1)
    if ends is None or not cuts:
        return []
    bands, start = [], header.scan_at
    before, after = header.segments[: header.height_at], header.segments[header.height_at + 2 :]
    for top, bottom in pairwise([0, *cuts, rows]):
        end = ends[math.ceil(bottom * header.mcus_across / header.interval) - 1]
        height = min(bottom * header.mcu_height_px, header.height_px) - top * header.mcu_height_px
        scan = memoryview(content)[start:end]
        bands.append(b"".join((before, height.to_bytes(2), after, scan, bytes([0xFF, _END]))))
        start = end + 2
    return bands


def _read_header(content: bytes) -> _Header | None:
    """None unless this is a baseline colour JPEG, with restart markers and a single scan."""
    segments, at = bytearray(content[:2]), 2
    found: dict[int, tuple[int, bytes]] = {}  # by marker: its place in `segments`, and its payload
    while _START_OF_SCAN not in found:
        if len(content) < at + 4:
            return None
        flag, marker, length = struct.unpack_from(">BBH", content, at)
        segment, at = content[at : at + 2 + length], at + 2 + length
        if flag != 0xFF or length < 2 or marker in found:
            return None
        if marker in (_BASELINE_FRAME, _RESTART_INTERVAL, _START_OF_SCAN):
            found[marker] = len(segments) + 4, segment[4:]
        elif marker not in (*_KEPT, *_METADATA):
            return None
        if marker in found or marker in _KEPT:
            segments += segment
    frame_at, frame = found.get(_BASELINE_FRAME, (0, b""))
    interval = int.from_bytes(found.get(_RESTART_INTERVAL, (0, b""))[1])
    if len(frame) != 15 or frame[7::3] not in _MCU_PX or found[_START_OF_SCAN][1][:1] != b"\3":
        return None
    height, width = struct.unpack_from(">HH", frame, 1)
    if not (height and width and interval) or at >= len(content):
        return None
    mcu_width, mcu_height = _MCU_PX[frame[7::3]]
    across = math.ceil(width / mcu_width)
    return _Header(bytes(segments), frame_at + 1, height, mcu_height, across, interval, at)


def _interval_ends(content: bytes, header: _Header, intervals: int) -> Labels | None:
    """Where each interval's closing marker is. None unless all are there, and in order."""
    scan = np.frombuffer(content, np.uint8, offset=header.scan_at)
    flags = np.flatnonzero(scan[:-1] == 0xFF)
    markers = flags[scan[flags + 1] != 0][:intervals]  # 0xFF 0x00 is data, not a marker.
    expected = np.append(_FIRST_RESTART + np.arange(len(markers) - 1) % _CYCLE, _END)
    if len(markers) < intervals or not np.array_equal(scan[markers + 1], expected):
        return None
    ends: Labels = markers + header.scan_at
    return ends
