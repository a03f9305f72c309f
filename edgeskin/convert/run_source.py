"""A run folder as the source of a conversion."""

from edgeskin.convert.source import FloatNetwork, Origin, Source, public_names
from edgeskin.data.dataset import Dataset
from edgeskin.data.diagnoses import BENIGN, MALIGNANT, decide, require_decided
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import TEST
from edgeskin.data.seen import Seen
from edgeskin.progress import Progress
from edgeskin.train.run import Run


def run_source(run: Run, moved: Dataset | None, labels: LabelOptions, progress: Progress) -> Source:
    """`moved` holds the run's images, if they are no longer where it was trained."""
    config, summary = run.config, run.summary()
    stated = dict(moved.stated) if moved else {}
    stated |= dict.fromkeys(config.benign, BENIGN) | dict.fromkeys(config.malignant, MALIGNANT)
    diagnoses = decide(config.classes, labels, stated)
    require_decided(diagnoses)
    if summary is None:
        progress.note(f"{run.path} has not finished: converting its best weights so far.")
    trained, tuned = run.seen()
    return Source(
        path=run.path,
        load=lambda: _float_network(run),
        size_px=config.image_size_px,
        framing=config.framing,
        classes=config.classes,
        malignant=[diagnoses[name] == MALIGNANT for name in config.classes],
        members=run.members_in(moved) if moved else run.members,
        seen=trained if config.split.leaky else trained | tuned,
        tuned=Seen() if config.split.leaky else tuned - trained,
        origin=_origin(run),
        trained_balanced_accuracy=summary.validation_balanced_accuracy if summary else None,
    )


def _origin(run: Run) -> Origin:
    """Nothing here may name a file, a folder, a lesion or a patient."""
    config, summary = run.config, run.summary()
    names = public_names(run.members, config.data, config.data_name)
    held_out = {names[member.source] for member in run.members[TEST]}
    training = {
        "data": config.data_name,
        "split": config.split.by,
        "split_seed": config.split.seed,
        "hold_out": ", ".join(sorted(held_out)) if config.split.hold_out else None,
        "fold": "/".join(map(str, config.split.fold_numbers or ())) or None,
        "images": {subset: len(members) for subset, members in run.members.items()},
        "weights": config.weights if config.weights in ("imagenet", "none") else "earlier ones",
        "teachers": len(config.teachers),
        "frozen_backbone": config.frozen,
        "recipe": config.recipe.name,
        "epochs": summary and round(summary.epochs, 1),
        "minutes": summary and round(summary.minutes, 1),
    }
    return Origin(config.model, config.non_commercial, config.split.leaky, training, names)


def _float_network(run: Run) -> FloatNetwork:
    from edgeskin.convert.float_graph.from_keras import from_keras
    from edgeskin.models.network import normalise
    from edgeskin.train.validation import forward
    from edgeskin.train.weights import load_network

    network = load_network(run)
    logits = forward(network)
    return FloatNetwork(
        lambda batches: logits(map(normalise, batches)), from_keras(network), network.count_params()
    )
