"""Comparing names and ids however people and spreadsheets have spelled them."""

import functools
import re
import unicodedata

NO_VALUE = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "—", "?"})
# Each pattern is replaced, in order, in every word of a diagnosis.
_WORD_RULES = (
    ("naev", "nev"),
    ("(?<=[hkn])aem", "em"),
    ("rrhoe", "rrhe"),
    ("tumour", "tumor"),
    ("^nevi$", "nevus"),
    ("^lentigines$", "lentigo"),
    ("^verrucae$", "verruca"),
    ("(?<=o)ses$|(?<=ta)ses$", "sis"),
    ("omata$", "oma"),
    ("(?<=..[^siu])s$", ""),
)


def folded(text: str) -> str:
    """Without case, stray spaces or wide forms of letters and digits."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def id_key(text: str) -> str:
    """Equal for `P-017`, `p17` and `P 17`, and for `17`, `017`, `17.0` and `1.7E+01`."""
    text = folded(text)
    if re.fullmatch(r"\d{1,3}([,. ']\d{3})+", text):  # thousands separators
        text = re.sub(r"\D", "", text)
    elif re.fullmatch(r"\d+[.,]0+|\d[.,]\d+e\+[01]?\d", text):
        text = f"{float(text.replace(',', '.')):.0f}"
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", text))


@functools.lru_cache(maxsize=4096)
def diagnosis_words(name: str) -> frozenset[str]:
    """A diagnosis's words, without order, accents, plurals or British spellings.

    A question mark counts as a word, since it changes the meaning.
    """
    plain = unicodedata.normalize("NFKD", folded(name).replace("æ", "ae"))
    plain = re.sub("[\u0300-\u036f]|['\u2019]s\\b", "", plain)
    words = re.findall(r"[^\W_]+|\?", plain)
    for pattern, replacement in _WORD_RULES:
        words = [re.sub(pattern, replacement, word) for word in words]
    return frozenset(words) - {"nos"}  # "not otherwise specified"


def whole_number(text: str) -> str:
    """A column with gaps often comes back from pandas or a spreadsheet with 17 as 17.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
