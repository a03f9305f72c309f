"""Class names: one spelling for each of the usual diagnoses, whatever dataset it comes from."""

import functools

from edgeskin.data.spelling import diagnosis_words, folded

# The first name is the one shown to people. HAM10000's `akiec` holds actinic keratoses and
# squamous cell carcinomas together, so it is never merged with `ak` or `scc`.
SYNONYMS = {
    "akiec": (
        "actinic keratosis or intraepithelial carcinoma",
        "actinic keratoses and intraepithelial carcinoma",
    ),
    "ak": ("actinic keratosis", "solar or actinic keratosis", "solar keratosis", "ack"),
    "bcc": ("basal cell carcinoma",),
    "bkl": ("benign keratosis", "benign keratosis-like lesions"),
    "df": ("dermatofibroma",),
    "mel": ("melanoma",),
    "nv": ("melanocytic nevus", "nevus", "nev"),
    "scc": ("squamous cell carcinoma",),
    "vasc": ("vascular lesion", "benign soft tissue proliferations - vascular"),
}
# Narrower diagnoses that the public datasets count as one of those classes.
_PARTS = {
    "bkl": (
        *("pigmented benign keratosis", "seborrheic keratosis", "sek", "sk", "solar lentigo"),
        *("lichen planus like keratosis", "lichenoid keratosis"),
    ),
    "mel": ("melanoma in situ", "melanoma invasive"),
    "scc": ("squamous cell carcinoma in situ", "squamous cell carcinoma, invasive"),
}
_BY_SYNONYM = {diagnosis_words(n): code for code, names in SYNONYMS.items() for n in (code, *names)}
_BY_PART = {diagnosis_words(name): code for code, names in _PARTS.items() for name in names}


def usual_spelling(raw: str) -> str:
    """`MEL`, `mel ` and `Melanomas` give `mel`. Any other name only loses case and stray spaces."""
    return _BY_SYNONYM.get(diagnosis_words(raw)) or folded(raw)


@functools.lru_cache(maxsize=4096)
def class_name(raw: str) -> str:
    """The class of a label: as `usual_spelling`, but "solar lentigo" also gives `bkl`."""
    return _BY_PART.get(diagnosis_words(raw)) or usual_spelling(raw)


def display_name(name: str) -> str:
    """A class's name in full, such as "melanoma" for `mel`."""
    return SYNONYMS[name][0] if name in SYNONYMS else name
