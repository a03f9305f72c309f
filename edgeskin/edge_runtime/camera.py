"""Frames from a camera, such as a USB dermatoscope, or from a video file."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgeskin.arrays import Pixels
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.quiet import native_stderr_silenced


def read_frames(source: int | str | os.PathLike[str]) -> Iterator[Pixels]:
    """RGB frames, `[height, width, 3]`, of a camera (its number or device) or of a video file.

    A video's frames end. A camera's go on until the caller stops, or the camera fails.
    """
    require_extra("camera", "Reading a camera or a video")
    import cv2

    if not isinstance(source, int) and not Path(source).exists():
        raise EdgeSkinError(f"{source} does not exist. Name a video file, or a camera's number.")
    live = isinstance(source, int) or Path(source).is_char_device()
    name = f"Camera {source}" if live else str(source)
    with native_stderr_silenced():
        # An absolute path, because OpenCV would open a name such as "rtsp:..." as an address.
        capture = cv2.VideoCapture(source if isinstance(source, int) else os.path.abspath(source))
    try:
        if live:
            capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # Drop frames, rather than answer late.
        count = 0
        while (frame := capture.read()[1]) is not None:
            count += 1
            yield np.asarray(frame, np.uint8)[..., ::-1]
    finally:
        capture.release()
    if live:
        fault = "stopped sending pictures" if count else "cannot be opened"
        raise EdgeSkinError(f"{name} {fault}. Check its cable, and that no other program uses it.")
    if not count:
        raise EdgeSkinError(f"{name} is not a video that can be read. Export it as an MP4.")
