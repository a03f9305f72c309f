"""What the user says about a dataset's labels."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelOptions:
    """What `--rename`, `--malignant` and `--benign` say."""

    rename: tuple[tuple[str, str], ...] = ()  # (old, new) pairs; an empty new leaves the class out
    malignant: tuple[str, ...] = ()  # classes to refer, besides those known to be malignant
    benign: tuple[str, ...] = ()


NO_LABEL_OPTIONS = LabelOptions()
