"""The scope score: how like the training images a picture is, from the network's own features.

The features are taken early, where they describe colour and texture: to the last layers, even a
blank frame looks ordinary. A picture must pass two kinds of test on them:

- The Mahalanobis distance under probabilistic PCA: the main directions keep their own variance,
  and all the others share one. It catches what nobody thought of, if that is strange enough.
- A linear boundary against each kind of decoy, for what lies near: a blur, a blank frame.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter
from sklearn.linear_model import LogisticRegression

from edgeskin.arrays import Floats, Pixels
from edgeskin.augmentation.augment import augment
from edgeskin.augmentation.decoys import DECOY_KINDS, decoy
from edgeskin.augmentation.settings import Augmentation
from edgeskin.decision.inputs import Images, Network
from edgeskin.model_file.graph import Graph, Op, affine, dense

SCOPE = "scope"
TEXTURE = "scope.texture"
SCOPE_THRESHOLD = 0.5
_REDUCTION = 16
_DIRECTIONS = 32
_ACCEPTED_PERCENT = 99
_MARGIN_IMAGES, _MAX_MARGIN = 20, 1.25  # The fewer the images, the less their percentile says.
_STEEPNESS = 4.0
_BOUNDARY_FREEDOM = 0.03
_BOUNDARY_ACCEPTED_PERCENT = 99.7
_BOUNDARY_STEEPNESS = 20.0
_BATCH_SIZE = 32
_DECOYS_OF_A_KIND = 128
_OTHER_CAMERAS = Augmentation()
_USABLE_BLUR = 0.01  # its radius, over the picture's side


def texture_op(graph: Graph, size_px: int) -> Op:
    """The mean of the first map that a convolution reads at a sixteenth of the image's size."""
    read = {op.inputs[0] for op in graph if op.kind == "conv"}
    small = (op for op in graph if op.shape[0] <= -(-size_px // _REDUCTION) and op.name in read)
    source = min(small, key=lambda op: op.shape[0] == 1)  # A gate's pooled input is no map.
    return Op("mean", TEXTURE, (source.name,), (1, 1, source.shape[-1]))


def fit_scope(network: Network, training: Images, validation: Images) -> Graph:
    """The float operations from the network's tensors to the output `SCOPE`."""
    size_px = network.size_px
    texture = texture_op(network.body, size_px)

    def textures(batches: Iterable[Pixels]) -> Floats:
        return network.tensors([texture.name], batches, [texture])[0]

    random = np.random.default_rng(0)
    usual, held_out = (textures(_with_other_cameras(x, random)) for x in (training, validation))
    unusual = []
    for kind in DECOY_KINDS:
        pictures = training.take(random.integers(len(training), size=_DECOYS_OF_A_KIND))
        batch = np.array([decoy(kind, picture, random) for picture in pictures])
        unusual.append(textures([batch, augment(batch[::2], size_px, _OTHER_CAMERAS, random)]))
    return [texture, *scope_ops(usual, held_out, unusual)]


def scope_ops(training: Floats, validation: Floats, unusual: list[Floats]) -> Graph:
    mean, spread = training.mean(axis=0), training.std(axis=0)
    spread = np.hypot(spread, spread.mean() / 2) + 1e-6  # A channel that seldom fires is not rare.
    usual, held_out, *kinds = ((x - mean) / spread for x in (training, validation, *unusual))
    return [
        affine("scope.z", TEXTURE, (1, 1, len(mean)), 1 / spread, -mean / spread),
        *_nearness_ops(usual, held_out),
        *_boundary_ops(usual, held_out, kinds),
        Op("add", "scope.logit", ("scope.near", "scope.penalty"), (1, 1, 1)),
        Op("sigmoid", "scope.score", ("scope.logit",), (1, 1, 1)),
        Op("flatten", SCOPE, ("scope.score",), (1,)),
    ]


def _with_other_cameras(images: Images, random: np.random.Generator) -> Iterator[Pixels]:
    """Each batch, and half of it again as another clinic might have taken it."""
    for batch in images.batches(_BATCH_SIZE):
        yield batch
        pixels = augment(batch[::2], images.size_px, _OTHER_CAMERAS, random)
        radii = random.uniform(-1, 1, len(pixels)).clip(0) * _USABLE_BLUR * images.size_px
        pairs = zip(map(Image.fromarray, pixels), radii.tolist(), strict=True)
        yield np.array([view.filter(ImageFilter.GaussianBlur(radius)) for view, radius in pairs])


def _nearness_ops(usual: Floats, held_out: Floats) -> Graph:
    """`scope.near`, which falls below 0 at the greatest distance that is accepted."""
    width = usual.shape[1]
    _, singular, directions = np.linalg.svd(usual, full_matrices=False)
    count = max(min(_DIRECTIONS, len(usual) // 8, width // 2), 1)
    variances = singular**2 / len(usual)
    rest = max(variances[count:].sum() / (width - count), 1e-6)
    directions = directions[:count].T * np.sqrt(1 - rest / np.maximum(variances[:count], rest))
    directions = directions.astype(np.float16)  # They are a tenth of a small model's file.
    distances = (held_out**2).sum(axis=1) - ((held_out @ directions) ** 2).sum(axis=1)
    margin = min(1 + _MARGIN_IMAGES / len(held_out), _MAX_MARGIN)
    slope = _STEEPNESS / max(margin * np.percentile(distances, _ACCEPTED_PERCENT), 1e-6)
    return [
        dense("scope.main", "scope.z", directions, np.zeros(count)),
        Op("mul", "scope.z2", ("scope.z", "scope.z"), (1, 1, width)),
        Op("mul", "scope.main2", ("scope.main", "scope.main"), (1, 1, count)),
        dense("scope.all", "scope.z2", np.full((width, 1), -slope), np.array([_STEEPNESS])),
        dense("scope.usual", "scope.main2", np.full((count, 1), slope), np.zeros(1)),
        Op("add", "scope.near", ("scope.all", "scope.usual"), (1, 1, 1)),
    ]


def _boundary_ops(usual: Floats, held_out: Floats, kinds: list[Floats]) -> Graph:
    """`scope.penalty`, which is 0 on the near side of every boundary and falls fast beyond one."""
    fits = [
        LogisticRegression(C=_BOUNDARY_FREEDOM, class_weight="balanced", max_iter=1000).fit(
            np.vstack([usual, rows]), [0] * len(usual) + [1] * len(rows)
        )
        for rows in kinds
    ]
    kernel = np.vstack([fit.coef_ for fit in fits]).T
    # A boundary gives way where real images look like its decoys, as in a dataset that is all grey.
    needed = np.percentile(held_out @ kernel, _BOUNDARY_ACCEPTED_PERCENT, axis=0)
    bias = np.minimum(np.hstack([fit.intercept_ for fit in fits]), -needed)
    slopes = np.full((len(fits), 1), -_BOUNDARY_STEEPNESS)
    return [
        replace(dense("scope.beyond", "scope.z", kernel, bias), clamp=(0, np.inf)),
        dense("scope.penalty", "scope.beyond", slopes, np.zeros(1)),
    ]
