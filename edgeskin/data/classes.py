"""Class names: one spelling for each diagnosis, whatever dataset it comes from."""

import functools
import re
import unicodedata
from collections.abc import Sequence

from edgeskin.errors import EdgeSkinError

# The first name is the one shown to people. HAM10000's `akiec` holds actinic keratoses and
# squamous cell carcinomas together, so it is never merged with `ak` or `scc`.
_NAMES = {
    "akiec": (
        "actinic keratosis or intraepithelial carcinoma",
        "actinic keratoses and intraepithelial carcinoma",
    ),
    "ak": ("actinic keratosis", "solar or actinic keratosis", "solar keratosis"),
    "bcc": ("basal cell carcinoma",),
    "bkl": (
        "benign keratosis",
        "benign keratosis-like lesions",
        "pigmented benign keratosis",
        "seborrheic keratosis",
        "seborrhoeic keratosis",
        "solar lentigo",
        "lichen planus like keratosis",
        "lichenoid keratosis",
    ),
    "df": ("dermatofibroma",),
    "mel": ("melanoma", "melanoma, NOS", "melanoma in situ", "melanoma invasive"),
    "nv": (
        "melanocytic nevus",
        "melanocytic nevi",
        "melanocytic naevus",
        "nevus",
        "nevi",
        "naevus",
    ),
    "scc": (
        "squamous cell carcinoma",
        "squamous cell carcinoma, NOS",
        "squamous cell carcinoma in situ",
        "squamous cell carcinoma, invasive",
    ),
    "vasc": ("vascular lesion", "vascular lesions", "benign soft tissue proliferations - vascular"),
}
_MALIGNANT = ("mel", "bcc", "akiec", "ak", "scc", "malignant", "tumor")


def _words(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.replace("_", " ").lower()))


_CODES = {_words(name): code for code, names in _NAMES.items() for name in (code, *names)}


def folded(text: str) -> str:
    """Without case, stray spaces or wide forms of letters and digits."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


@functools.lru_cache(maxsize=4096)
def class_name(raw: str) -> str:
    """`MEL`, `mel ` and `Melanoma` give `mel`. An unknown name only loses case and stray spaces."""
    name = folded(raw)
    return _CODES.get(_words(name), name)


def is_known_class(name: str) -> bool:
    return name in (*_NAMES, *_MALIGNANT, "benign")


def display_name(name: str) -> str:
    return _NAMES[name][0] if name in _NAMES else name


def malignant_classes(classes: Sequence[str], named: Sequence[str] = ()) -> tuple[str, ...]:
    """The classes that count towards `refer`: those `named`, or else the known cancers."""
    wanted = [class_name(name) for name in named]
    for name in wanted:
        if name not in classes:
            raise EdgeSkinError(
                f"--malignant names '{name}', which is not a class. "
                f"Choose from: {', '.join(classes)}."
            )
    return tuple(name for name in classes if name in (wanted or _MALIGNANT))
