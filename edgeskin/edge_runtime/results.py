"""Named answers, for printing or for a CSV file: of photos, of one lesion, or of a camera.

A failure takes its place among the answers, so that the answers before and after it are kept.
"""

import signal
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from edgeskin.arrays import Pixels
from edgeskin.edge_runtime.camera import read_frames
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.edge_runtime.predictor import Predictor
from edgeskin.errors import EdgeSkinError

Result: TypeAlias = tuple[str, Prediction | EdgeSkinError]


def of_photos(predictor: Predictor, paths: Sequence[Path]) -> Iterator[Result]:
    """An answer for each photo. Several take a core each, and a lone one takes them all."""
    answers = map(predictor.attempt, paths) if len(paths) == 1 else predictor.predict_many(paths)
    return zip(map(str, paths), answers, strict=True)


def of_lesion(predictor: Predictor, paths: Sequence[Path]) -> Iterator[Result]:
    """One answer for all the photos. If one cannot be read there is none, and this raises."""
    yield " + ".join(map(str, paths)), predictor.predict_lesion(paths)


def of_camera(predictor: Predictor, source: int | str) -> Iterator[Result]:
    """A steady answer for each frame, until the video ends, the camera fails or Ctrl-C is pressed.

    Call it on the main thread. The first Ctrl-C ends the answers in good order, and a second
    interrupts as usual.
    """
    name, count = f"camera {source}" if isinstance(source, int) else source, 0
    stopped = threading.Event()

    def stop(*_: object) -> None:
        stopped.set()
        signal.signal(signal.SIGINT, usual)

    def frames() -> Iterator[Pixels]:
        nonlocal count
        for frame in read_frames(source):
            if stopped.is_set():
                return
            count += 1
            yield frame

    usual = signal.signal(signal.SIGINT, stop)
    try:
        for answer in predictor.predict_stream(frames()):
            yield f"{name}, frame {count}", answer
    except EdgeSkinError as error:
        if not count:
            raise
        yield name, error
    finally:
        signal.signal(signal.SIGINT, usual)
