"""What a diagnosis's name alone says about it. The names are in `vocabulary.toml`.

A keyword can make a name malignant, but never benign: "melanoma arising in a nevus".
"""

import functools
import re
import tomllib
from pathlib import Path

from edgeskin.data.classes import SYNONYMS, class_name
from edgeskin.data.spelling import diagnosis_words

MALIGNANT, BENIGN, UNDECIDED = "malignant", "benign", "undecided"
_CANCERS = ("mel", "bcc", "scc")
_LISTING_WORDS = frozenset({"and", "or", "other", "vs"})


@functools.lru_cache(maxsize=4096)
def look_up(name: str) -> str:
    """Whether a name is "malignant", "benign" or "undecided"."""
    words = diagnosis_words(class_name(name))
    if words in _names("malignant") or _has_malignant_word(words):
        return MALIGNANT
    # As in "benign nevus". The word must not outvote another: "benign melanoma" is undecided.
    plain = diagnosis_words(class_name(" ".join(words - {"benign"})))
    if any(each in _names("benign") or _is_nevus(each) for each in (words, plain)):
        return BENIGN
    # A name beside its abbreviation, as in "Dermatofibroma (DF)".
    if pair := re.fullmatch(r"([^()]+)\(([^()]+)\)\s*", name):
        first, second = map(look_up, pair.groups())
        return first if first == second else UNDECIDED
    return UNDECIDED


def family(name: str) -> str:
    """The usual class that a name is a subtype of, such as `mel` for "nodular melanoma", or ""."""
    words = diagnosis_words(name)
    if _is_nevus(words - {"benign"}):
        return "nv"
    if not _has_malignant_word(words) or words & _LISTING_WORDS:
        return ""
    codes = [
        code
        for code in _CANCERS
        if any(diagnosis_words(synonym) <= words for synonym in (code, *SYNONYMS[code]))
    ]
    return codes[0] if len(codes) == 1 else ""


def _is_nevus(words: frozenset[str]) -> bool:
    return words == {"nv"} or words in _names("nevi")


def _has_malignant_word(words: frozenset[str]) -> bool:
    if not words.isdisjoint(_words("doubting_words")):
        return False
    endings = tuple(_words("malignant_endings"))
    return any(word in _words("malignant_words") or word.endswith(endings) for word in words)


@functools.cache
def _words(key: str) -> frozenset[str]:
    return frozenset().union(*_names(key))


@functools.cache
def _names(key: str) -> frozenset[frozenset[str]]:
    """Each name in one of the file's lists, as its words."""
    text = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[key]
    names = []
    for line in text.splitlines():
        head, _, rest = line.rpartition(":")
        names += [head, *(f"{head} {part}" for part in rest.split(","))]
    return frozenset(filter(None, map(diagnosis_words, names)))
