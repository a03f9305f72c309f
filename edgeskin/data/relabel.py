"""From the labels that a dataset gives to the classes that are trained and scored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from edgeskin.data.classes import SYNONYMS, usual_spelling
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import Sample
from edgeskin.data.spelling import diagnosis_words, folded
from edgeskin.data.vocabulary import family
from edgeskin.errors import EdgeSkinError
from edgeskin.progress import Progress


def relabelled(
    samples: Sequence[Sample], labels: LabelOptions, classes: Iterable[str], progress: Progress
) -> list[Sample]:
    """The samples with their final labels. One that `labels` leaves out gets the label "".

    `classes` are a model's own: a label that is written like one of them keeps that name.
    """
    named = {usual_spelling(name) for name in (*labels.malignant, *labels.benign)}
    kept = (named | set(classes)) - set(SYNONYMS)
    counts = Counter((sample.written, sample.label) for sample in samples)
    final = {(written, label): written if written in kept else label for written, label in counts}
    short = _short_names(set(final.values()), kept)
    final = {key: short.get(label, label) for key, label in final.items()}

    renamed: dict[tuple[str, str], str] = {}
    for old, new in labels.rename:
        matches = [key for key, label in final.items() if _same(old, key[0]) or _same(old, label)]
        if not matches:
            totals: Counter[str] = Counter()
            for key, label in final.items():
                totals[label] += counts[key]
            found = ", ".join(f"{label} ({count:,})" for label, count in sorted(totals.items()))
            progress.note(f"--rename '{old}={new}' matches no label. The labels are: {found}.")
        name = folded(new) if folded(new) in kept else usual_spelling(new)
        for key in matches:
            if renamed.setdefault(key, name) != name:
                raise EdgeSkinError(
                    f"--rename gives '{key[0] or key[1]}' two names, '{renamed[key]}' and "
                    f"'{name}'. Keep one."
                )
    final |= renamed
    return [
        sample if label == sample.label else replace(sample, label=label)
        for sample in samples
        for label in [final[sample.written, sample.label]]
    ]


def _short_names(labels: set[str], kept: set[str]) -> dict[str, str]:
    """`mel` for "nodular melanoma" and the like, unless that would merge two classes."""
    families = defaultdict(list)
    for label in labels:
        families[label if label in SYNONYMS else family(label)].append(label)
    return {
        members[0]: code
        for code, members in families.items()
        if code and len(members) == 1 and members[0] not in kept
    }


def _same(first: str, second: str) -> bool:
    first, second = usual_spelling(first), usual_spelling(second)
    # Signs and the order of numbers matter in such names as "her2+" and "1-2 mm".
    only_words = all(c.isalpha() or c in " ,_-" for c in first + second)
    return first == second or (only_words and diagnosis_words(first) == diagnosis_words(second))
