"""The app's words: `text.toml`, or a translation of it."""

import re
import tomllib
from pathlib import Path

from edgeskin.errors import EdgeSkinError

ENGLISH = Path(__file__).with_name("text.toml")
_CLASS_PREFIX = "classes."
# Language, script and region. Browsers refuse to format numbers for a malformed tag.
_LANGUAGE_TAG = r"(?i)[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-[0-9]{3})?"


def load_text(translation: Path | None = None) -> dict[str, str]:
    """Each message by its key, such as "answer.refer". What a translation lacks stays English."""
    english = _read(ENGLISH)
    translated = {} if translation is None else _read(translation)
    for key, message in translated.items():
        if key.startswith(_CLASS_PREFIX):
            continue
        if key not in english:
            raise EdgeSkinError(f"{translation} has an unknown key, {key}. Compare with {ENGLISH}.")
        if _placeholders(message) != _placeholders(english[key]):
            wanted = ", ".join(sorted(_placeholders(english[key]))) or "nothing in braces"
            raise EdgeSkinError(f"{translation}: {key} must contain {wanted}, as the English does.")
    messages = english | translated
    if not re.fullmatch(_LANGUAGE_TAG, messages["page.language"]):
        raise EdgeSkinError(f'{translation}: page.language must be a tag such as "sw" or "pt-BR".')
    return messages


def _read(path: Path) -> dict[str, str]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise EdgeSkinError(f"{path} is not TOML in UTF-8 ({error}). Correct it.") from error
    messages = {}
    for section, table in tables.items():
        if not isinstance(table, dict):
            raise EdgeSkinError(
                f"{path}: {section} is outside any section. Compare with {ENGLISH}."
            )
        for key, message in table.items():
            if not isinstance(message, str) or not message.strip():
                raise EdgeSkinError(f"{path}: {section}.{key} must be some text in quotes.")
            messages[f"{section}.{key}"] = message
    return messages


def _placeholders(message: str) -> set[str]:
    return set(re.findall(r"\{[^{}]*\}", message))
