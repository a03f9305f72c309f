"""The scope score: how like the training images a picture is, by the network's own features.

The features are the means of a few maps, from early ones that describe colour and texture to late
ones that describe things. A picture is in scope if it passes two kinds of test on them:

- Its Mahalanobis distance from the training images is small (Lee et al., 2018). This catches what
  nobody thought of, if that is strange enough.
- It lies on the near side of a linear boundary against each kind of decoy. This catches what looks
  almost usual: a blur, a blank frame, skin without a lesion.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from edgeskin.arrays import Floats, Pixels
from edgeskin.augmentation.augment import augment
from edgeskin.augmentation.decoys import DECOY_KINDS, decoy
from edgeskin.augmentation.settings import Augmentation
from edgeskin.decision.inputs import Images, Network
from edgeskin.model_file.graph import Graph, Op, affine, dense

SCOPE = "scope"
SCOPE_THRESHOLD = 0.5
_MAPS, _FEATURES = "scope.maps", "scope.features"  # the means; those and the last layer's input
_EARLY_STRIDE = 16
_BATCH_SIZE = 32
_MAX_VALIDATION_IMAGES = 1000
_DECOYS_OF_A_KIND = 128
OTHER_CAMERAS = Augmentation(dim_light=0.5, vignette_share=0.25, rotation_degrees=20)

_PRINCIPAL_COMPONENTS = 96
# Of the validation images and their augmented views. Nearly all that fail are augmented ones.
_ACCEPTED_PERCENT = 98.5
_MARGIN_IMAGES, _MAX_MARGIN = 20, 1.25  # The fewer the images, the less their percentile says.
_STEEPNESS = 4.0

# The lower, the stronger the regularisation. scikit-learn's own option for that changed its name in
# 1.10, which Python 3.11 cannot install.
_SAMPLE_WEIGHT = 0.03
_BOUNDARY_ACCEPTED_PERCENT = 99.7
_BOUNDARY_STEEPNESS = 20.0


def fit_scope(network: Network, training: Images, validation: Images) -> Graph:
    """The float operations from the network's tensors to the output `SCOPE`."""
    reading, widths = feature_ops(network)
    random = np.random.default_rng(0)
    usual, held_out = (
        features_of(network, _with_other_cameras(images, most, random))
        for images, most in ((training, len(training)), (validation, _MAX_VALIDATION_IMAGES))
    )
    decoys = decoy_features(network, training, _DECOYS_OF_A_KIND, random)
    return [*reading, *scope_ops(usual, held_out, decoys, widths)]


def features_of(network: Network, batches: Iterable[Pixels]) -> Floats:
    """What the scope reads of each picture, as `[images, features]`."""
    return network.tensors([_FEATURES], batches, feature_ops(network)[0])[0]


def decoy_features(
    network: Network, images: Images, count: int, random: np.random.Generator
) -> list[Floats]:
    """For each kind of decoy, the features of `count` that are made from the images."""
    batches = (_decoys(kind, images, count, random) for kind in DECOY_KINDS)
    return np.split(features_of(network, batches), len(DECOY_KINDS))


def scope_ops(
    training: Floats, validation: Floats, decoys: list[Floats], widths: list[int]
) -> Graph:
    """From the features to the score. Each array is `[images, features]`; `decoys` has one a kind.

    The features come from several tensors, of these `widths`. The distance leaves out the last.
    """
    mean, spread = training.mean(axis=0), training.std(axis=0)
    # A channel that is seldom active must not make a picture seem strange when it is.
    floors = np.repeat(
        [part.mean() / 2 for part in np.split(spread, np.cumsum(widths)[:-1])], widths
    )
    spread = np.hypot(spread, floors) + 1e-6
    usual, held_out, *kinds = ((x - mean) / spread for x in (training, validation, *decoys))
    scale, offset, width = 1 / spread, -mean / spread, sum(widths[:-1])
    return [
        affine("scope.z", _FEATURES, (1, 1, len(mean)), scale, offset),
        affine("scope.y", _MAPS, (1, 1, width), scale[:width], offset[:width]),
        *_distance_ops(usual[:, :width], held_out[:, :width]),
        *_boundary_ops(usual, held_out, kinds),
        Op("add", "scope.logit", ("scope.near", "scope.penalty"), (1, 1, 1)),
        Op("sigmoid", "scope.score", ("scope.logit",), (1, 1, 1)),
        Op("flatten", SCOPE, ("scope.score",), (1,)),
    ]


def feature_ops(network: Network) -> tuple[Graph, list[int]]:
    """Operations that join three maps' means and the last layer's input; and the four widths.

    The maps are the first and the last at a sixteenth of the image's size, and the last of all.
    The last layer's input is no use to the distance: to it, even a blank frame looks ordinary.
    """
    body, size_px = network.body, network.size_px
    read = {op.inputs[0] for op in body if op.kind == "conv"}
    maps = [op for op in body if op.name in read and op.shape[0] > 1] or body[:1]
    small = (op for op in maps if op.shape[0] <= -(-size_px // _EARLY_STRIDE))
    side = next(small, maps[-1]).shape[0]
    early = [op for op in maps if op.shape[0] == side]
    chosen = dict.fromkeys([early[0], early[-1], maps[-1]])
    means = [
        Op("mean", f"scope.mean{number}", (op.name,), (1, 1, op.shape[-1]))
        for number, op in enumerate(chosen)
    ]
    last = body[-1]
    widths = [*(op.shape[-1] for op in means), last.kernel.shape[2]]
    joined = Op("concat", _MAPS, tuple(op.name for op in means), (1, 1, sum(widths[:-1])))
    means = [*means, joined] if len(means) > 1 else [replace(means[0], name=_MAPS)]
    return [*means, Op("concat", _FEATURES, (_MAPS, last.inputs[0]), (1, 1, sum(widths)))], widths


def _with_other_cameras(images: Images, most: int, random: np.random.Generator) -> Iterator[Pixels]:
    """Up to `most` of the images, each also as another clinic might have taken it."""
    chosen = np.sort(random.permutation(len(images))[:most])
    for start in range(0, len(chosen), _BATCH_SIZE):
        batch = images.take(chosen[start : start + _BATCH_SIZE])
        yield batch
        yield augment(batch, images.size_px, OTHER_CAMERAS, random)


def _decoys(kind: str, images: Images, count: int, random: np.random.Generator) -> Pixels:
    """Half are augmented: if only real images had ink or black corners, those would help junk."""
    pictures = images.take(random.integers(len(images), size=count))
    decoys = np.array([decoy(kind, picture, random) for picture in pictures])
    decoys[::2] = augment(decoys[::2], images.size_px, OTHER_CAMERAS, random)
    return decoys


def _distance_ops(usual: Floats, held_out: Floats) -> Graph:
    """`scope.near`, which falls below 0 at the greatest distance that is accepted.

    The covariance is that of probabilistic PCA: each principal component u has its own variance v,
    and all other directions have the same variance r. The squared distance of y is then
    proportional to |y|^2 - sum((1 - r / v) * (u . y)^2).
    """
    width = usual.shape[1]
    _, singular, components = np.linalg.svd(usual, full_matrices=False)
    count = max(min(_PRINCIPAL_COMPONENTS, len(usual) // 8, width // 2), 1)
    variances = singular**2 / len(usual)
    rest = max(variances[count:].sum() / max(width - count, 1), 1e-6)
    directions = components[:count].T * np.sqrt(1 - rest / variances[:count].clip(rest))
    directions = directions.astype(np.float16)  # Half precision saves file size.
    distances = (held_out**2).sum(axis=1) - ((held_out @ directions) ** 2).sum(axis=1)
    margin = min(1 + _MARGIN_IMAGES / len(held_out), _MAX_MARGIN)
    slope = _STEEPNESS / max(margin * np.percentile(distances, _ACCEPTED_PERCENT), 1e-6)
    return [
        dense("scope.main", "scope.y", directions, np.zeros(count)),
        Op("mul", "scope.y2", ("scope.y", "scope.y"), (1, 1, width)),
        Op("mul", "scope.main2", ("scope.main", "scope.main"), (1, 1, count)),
        dense("scope.all", "scope.y2", np.full((width, 1), -slope), np.array([_STEEPNESS])),
        dense("scope.usual", "scope.main2", np.full((count, 1), slope), np.zeros(1)),
        Op("add", "scope.near", ("scope.all", "scope.usual"), (1, 1, 1)),
    ]


def _boundary_ops(usual: Floats, held_out: Floats, kinds: list[Floats]) -> Graph:
    """`scope.penalty`, which is 0 on the near side of every boundary and falls fast beyond one."""
    fits = [
        LogisticRegression(class_weight="balanced", max_iter=1000).fit(
            np.vstack([usual, rows]),
            [0] * len(usual) + [1] * len(rows),
            sample_weight=np.full(len(usual) + len(rows), _SAMPLE_WEIGHT),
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
