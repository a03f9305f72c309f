"""Finding one lesion under two ids: a picture that was cropped, stretched, turned or recoloured.

The small bundled model's embedding proposes pairs, and keypoints confirm them.
"""

import hashlib
import json
import tempfile
import threading
import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Floats, Pixels
from edgeskin.data import keypoints
from edgeskin.data.cache import cache_folder
from edgeskin.data.neighbours import similar_pairs
from edgeskin.data.pictures import photo_of
from edgeskin.data.sample import Source
from edgeskin.edge_runtime.litert import load_interpreter, read_model
from edgeskin.edge_runtime.model_names import resolve_model
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.errors import EdgeSkinError
from edgeskin.files import write_atomically
from edgeskin.parallel import ordered_map
from edgeskin.progress import Progress

_VERSION = 1  # Raise it when the same pictures and model would give other pairs.
_MIN_CORRELATION = 0.2  # Unrelated skin gives about 0, and a repeat usually over 0.7.


def repeat_pairs(pictures: Mapping[str, Source], progress: Progress) -> list[tuple[str, str]]:
    """Pairs of digests whose pictures show one lesion. `pictures` maps digests to their files."""
    if len(pictures) < 2:
        return []
    content = read_model(resolve_model("small"))
    digests = sorted(pictures)
    key = hashlib.sha256("".join(digests).encode()).hexdigest()[:32]
    path = cache_folder() / f"repeats-v{_VERSION}-{zlib.crc32(content):08x}-{key}.json"
    with suppress(OSError, ValueError, TypeError):  # Not cached, or damaged.
        pairs = [(first, second) for first, second in json.loads(path.read_bytes())]
        if all(digest in pictures for pair in pairs for digest in pair):
            return pairs
    sources = [pictures[digest] for digest in digests]
    found = _search(sources, _Embedder(content), progress)
    pairs = [(digests[first], digests[second]) for first, second in found]
    with suppress(EdgeSkinError):  # A cache that cannot be written costs only time.
        write_atomically(path, json.dumps(pairs).encode())
    return pairs


class _Embedder:
    """A model's pooled features. Each thread gets an interpreter of its own."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._local = threading.local()
        self._lock = threading.Lock()

    def __call__(self, pixels: Pixels) -> Floats:
        own = self._local
        if not hasattr(own, "interpreter"):
            with self._lock, warnings.catch_warnings(action="ignore"):  # about `inner_tensors`
                own.interpreter = load_interpreter(
                    self._content, 1, "The small bundled model", inner_tensors=True
                )
            tensors = {t["name"]: t["index"] for t in own.interpreter.get_tensor_details()}
            own.features = tensors["features"]
            own.input = own.interpreter.get_input_details()[0]
        small = cv2.resize(pixels, own.input["shape"][1:3].tolist(), interpolation=cv2.INTER_AREA)
        own.interpreter.set_tensor(own.input["index"], small[np.newaxis])
        own.interpreter.invoke()
        return np.asarray(own.interpreter.get_tensor(own.features), np.float32).ravel()


def _search(sources: list[Source], embed: _Embedder, progress: Progress) -> list[tuple[int, int]]:
    """Pairs of positions in `sources` that the embedding proposes and the keypoints confirm."""

    def pixels_of(index: int) -> Pixels:
        return load_pixels(photo_of(sources[index]), keypoints.SIZE_PX, str(sources[index]))

    def describe(index: int) -> tuple[Floats, NDArray[np.void]]:
        pixels = pixels_of(index)
        return embed(pixels), keypoints.detect(pixels)

    def confirmed(pair: tuple[int, int]) -> bool:
        first, second = pair
        for mirrored in (0, 1):
            if aligned := keypoints.alignment(points[first, mirrored], points[second, 0]):
                view = np.ascontiguousarray(pixels_of(first)[:, :: 1 - 2 * mirrored])
                score = keypoints.correlation(view, pixels_of(second), aligned[1])
                if score >= _MIN_CORRELATION:
                    return True
        return False

    with tempfile.TemporaryFile() as file:  # Keypoints take 20 kB a picture, so they stay on disk.
        embeddings = []
        described = ordered_map(describe, range(len(sources)))
        for embedding, sides in progress.track("Describing images", described, len(sources)):
            embeddings.append(embedding)
            file.write(sides.tobytes())
        file.flush()
        points = np.asarray(np.memmap(file, keypoints.KEYPOINTS, "r", shape=(len(sources), 2)))
        pairs = [(first, second) for first, second in similar_pairs(np.stack(embeddings)).tolist()]
        verdicts = progress.track("Finding repeats", ordered_map(confirmed, pairs), len(pairs))
        return [pair for pair, same in zip(pairs, verdicts, strict=True) if same]
