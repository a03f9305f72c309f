"""How a dataset is to be split."""

import re
from dataclasses import dataclass

from edgeskin.data.sample import SUBSETS
from edgeskin.errors import EdgeSkinError

_MAX_FOLDS = 100


@dataclass(frozen=True)
class SplitOptions:
    by: str = "lesion"  # or "image": the paper's protocol, which leaks
    seed: int = 0
    validation_size: float = 0.1
    test_size: float = 0.1  # not used with `hold_out` or `fold`
    max_per_class: int | None = None
    hold_out: str = ""  # a source or a dataset that is kept wholly for the test
    fold: str = ""  # "K/N": test on the Kth of N folds, counting from 1

    def __post_init__(self) -> None:
        if self.by not in ("lesion", "image"):
            raise EdgeSkinError(f"--split must be lesion or image. Received '{self.by}'.")
        sizes = self.validation_size, self.test_size
        if not (min(sizes) > 0 and sum(sizes) < 1):
            raise EdgeSkinError(
                "--validation-size and --test-size must be fractions above 0 with a sum under 1. "
                f"Received {sizes[0]} and {sizes[1]}."
            )
        if self.max_per_class is not None and self.max_per_class < len(SUBSETS):
            raise EdgeSkinError(
                f"--max-per-class must be 3 or more. Received {self.max_per_class}."
            )
        if sum(map(bool, (self.hold_out, self.fold_numbers, self.leaky))) > 1:
            raise EdgeSkinError(
                "--hold-out, --fold and --split image each choose the test images. Keep one."
            )

    @property
    def leaky(self) -> bool:
        """Whether a lesion may have images on both sides."""
        return self.by == "image"

    @property
    def fold_numbers(self) -> tuple[int, int] | None:
        """K and N, if there is a fold."""
        if not self.fold:
            return None
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", self.fold)
        fold, folds = map(int, match.groups()) if match else (0, 0)
        if not (1 <= fold <= folds and 2 <= folds <= _MAX_FOLDS):
            raise EdgeSkinError(
                f"--fold must be K/N, such as 1/5, with K from 1 to N and N from 2 to "
                f"{_MAX_FOLDS}. Received '{self.fold}'."
            )
        return fold, folds
