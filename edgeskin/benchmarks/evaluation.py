"""The steps of `bench --data`: load the models, score them on the same images, compare them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.comparison import compare
from edgeskin.benchmarks.describe import describe_ensemble, describe_folds
from edgeskin.benchmarks.entries import CrossValidation, Entry, members_of, pool_folds
from edgeskin.benchmarks.foreign import REFER_THRESHOLD, ForeignClassifier, Member
from edgeskin.benchmarks.options import BenchOptions
from edgeskin.benchmarks.predictions import write_predictions
from edgeskin.benchmarks.results import BenchResult, with_accuracy
from edgeskin.benchmarks.scoring import Scored, Scorer
from edgeskin.benchmarks.stress import stress
from edgeskin.benchmarks.truth import describe_labels, malignant_labels
from edgeskin.data.classes import class_name
from edgeskin.data.dataset import Dataset, open_dataset
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.ensemble import Ensemble
from edgeskin.edge_runtime.litert import read_model
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.model_file.foreign import ForeignOptions
from edgeskin.progress import Progress

_NOT_SCORED = (
    "Not scored: the file does not name any of the dataset's classes. "
    "Name its outputs with --labels, and give its input scaling with --mean and --std."
)
_SOMEONE_ELSES = (
    "edgeskin cannot know what this model has seen. If it was trained on these images or lesions, "
    f"its figures are too good. It refers from a malignancy of {REFER_THRESHOLD}, and takes every "
    "picture as in scope."
)


def evaluate(
    files: Sequence[BenchResult],
    data: Path | str | Sequence[Path | str],
    options: BenchOptions,
    progress: Progress,
) -> list[BenchResult]:
    """The results of `files` with their accuracy, folds pooled; then the ensembles'."""
    require_extra("bench", "Measuring accuracy")
    paths = [Path(file.model) for file in files]
    members: dict[int, Member] = {}
    ours = []
    for index, file in enumerate(files):
        if file.architecture or options.ensembles:  # An ensemble refuses someone else's model.
            ours.append(Classifier(paths[index], average=options.average))
            members[index] = ours[-1]
    if options.foreign != ForeignOptions() and len(ours) == len(files):
        raise EdgeSkinError(
            f"--labels, --mean and --std are for someone else's model, but {paths[0]} has an "
            "edgeskin card, which gives them. Leave them out; --rename maps the dataset's labels."
        )
    ensembles = [Ensemble(ours, rule) for rule in options.ensembles]
    classes = [name for model in ours for name in model.classes]
    for path in (path for index, path in enumerate(paths) if index not in members):
        classes += map(class_name, options.foreign.with_metadata(read_model(path), path).labels)
    dataset = open_dataset(data, options.table, progress, options.labels, classes)
    dataset.require_usable(progress, skip_unreadable=options.skip_unreadable)
    foreign = {
        index: found
        for index, path in enumerate(paths)
        if index not in members and (found := _foreign_options(path, options.foreign, dataset))
    }
    labels = (class_name(label) for each in foreign.values() for label in each.labels)
    malignant = malignant_labels(dataset, ours, labels) if ours or foreign else set()
    for index, found in foreign.items():
        members[index] = ForeignClassifier(paths[index], found, malignant, options.free_side_px)

    position = {member: index for index, member in sorted(members.items())}
    entries = [*pool_folds(list(position), dataset), *ensembles]
    described = [
        _describe(each, [files[position[m]] for m in members_of(each)]) for each in entries
    ]
    scored = _measure(entries, described, dataset, malignant, options, progress) if entries else []
    unscored = {
        index: replace(file, warnings=[*file.warnings, _NOT_SCORED])
        for index, file in enumerate(files)
        if index not in members
    }
    count = len(entries) - len(ensembles)
    places = (position[members_of(entry)[0]] for entry in entries)
    ordered = unscored | dict(zip(places, scored[:count], strict=False))
    return [*(ordered[index] for index in sorted(ordered)), *scored[count:]]


def _foreign_options(path: Path, given: ForeignOptions, dataset: Dataset) -> ForeignOptions | None:
    """None if the model cannot be scored, as with one that has ImageNet's labels, or none."""
    found = given.with_metadata(read_model(path), path)
    classes = {*map(class_name, found.labels)}
    return found if given.labels or classes & {*dataset.classes, "malignant"} else None


def _describe(entry: Entry, members: list[BenchResult]) -> BenchResult:
    if isinstance(entry, Ensemble):
        return describe_ensemble(entry.rule, members)
    if isinstance(entry, CrossValidation):
        return describe_folds(members, entry.missing_folds)
    return members[0]


def _measure(
    entries: Sequence[Entry],
    described: Sequence[BenchResult],
    dataset: Dataset,
    malignant: Collection[str],
    options: BenchOptions,
    progress: Progress,
) -> list[BenchResult]:
    scorer = Scorer(dataset, progress, thumbnails=options.thumbnails)
    scored = scorer.answer(entries, malignant)
    pairs = list(zip(described, scored, strict=True))
    if options.predictions is not None:
        write_predictions(Path(options.predictions), [(r.model, each) for r, each in pairs])
    results = []
    for result, each in pairs:
        comparisons = [
            compare(each.outcomes, theirs.outcomes, other.sha256)
            for other, theirs in pairs
            if other.sha256 != result.sha256
        ]
        accuracy = replace(scorer.accuracy(each), comparisons=comparisons)
        warnings = [*result.warnings, *_warnings(each, accuracy)]
        results.append(replace(result, accuracy=accuracy, warnings=warnings))
    if not options.stress:
        return results
    stressed = stress(entries, scored[0].records, [each.outcomes for each in scored], progress)
    return [with_accuracy(r, stress=rows) for r, rows in zip(results, stressed, strict=True)]


def _warnings(scored: Scored, accuracy: Accuracy) -> list[str]:
    warnings = [_SOMEONE_ELSES] if accuracy.seen_unknown else []
    if accuracy.unmatched_labels:
        warnings.append(
            f"The model has no class for {describe_labels(accuracy.unmatched_labels)}. They count "
            "in the referral figures, but not in the class figures. If one is another name for a "
            "class of the model, add --rename 'OLD=NEW'."
        )
    model = members_of(scored.entry)[0]
    unreferred = {*map(class_name, model.classes)} - {*map(class_name, model.malignant)}
    if cancers := [d.label for d in accuracy.diagnoses if d.malignant and d.label in unreferred]:
        warnings.append(
            f"The model takes {', '.join(cancers)} for benign, so it does not refer these cancers "
            "even when it names them. Convert it again, with --malignant for each."
        )
    return warnings
