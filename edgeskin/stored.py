"""The one reader of stored JSON: model cards, run folders, result files and recipe files.

JSON becomes frozen dataclasses, which may nest and may hold lists, tuples, dicts, paths, literals
and optional values. Types are strict: "false" is not a bool, and true is not a number. To check
values too, raise ValueError in a dataclass's `__post_init__`. Every failure is an EdgeSkinError
that names the file and the field.

It builds on dacite, which is pure Python, so it installs on 32-bit ARM and imports quickly.
"""

import functools
import json
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_origin

import dacite

from edgeskin.errors import EdgeSkinError

T = TypeVar("T")
# Takes one format version's JSON object, and returns the next version's.
Migration: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]

MAX_BYTES = 1_000_000_000
_REMEDY = "Restore it from a copy."


@dataclass(frozen=True)
class Format(Generic[T]):
    """A JSON object with a `format_version` key, and how to read its older versions.

    `migrations[n]` turns version n into version n + 1. `remedy` ends each error message.
    With `missing="refuse"`, a field must be stored even if the dataclass has a default for it.
    """

    kind: type[T]
    version: int
    migrations: Mapping[int, Migration] = field(default_factory=dict)
    remedy: str = _REMEDY
    missing: Literal["default", "refuse"] = "default"

    def read(self, path: Path) -> T:
        return self.load(read_json(path, self.remedy), path)

    def load(self, stored: Any, name: object) -> T:
        """Migrate and check parsed JSON. `name` stands for the file in errors."""
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if type(version) is int and version > self.version:
            raise EdgeSkinError(f"{name} was written by a newer edgeskin. Upgrade edgeskin.")
        if type(version) is not int or version not in (self.version, *self.migrations):
            raise _invalid(name, "'format_version' is missing or unknown", self.remedy)
        try:
            for older in range(version, self.version):
                stored = self.migrations[older](dict(stored))
        except KeyError as error:
            raise _invalid(name, f"{error} is missing", self.remedy) from error
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            raise _invalid(name, f"it does not follow format {version}", self.remedy) from error
        return build(self.kind, stored, name, self.remedy, missing=self.missing)


def read_json(path: Path, remedy: str = _REMEDY, max_bytes: int = MAX_BYTES) -> Any:
    """A file's parsed JSON. It may be UTF-8, or UTF-16 as PowerShell's `>` writes it."""
    try:
        if path.stat().st_size > max_bytes:
            raise _invalid(path, f"it is over {max_bytes / 1e6:,.0f} MB", remedy)
        return parse_json(path.read_bytes(), path, remedy)
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def parse_json(content: bytes, name: object, remedy: str = _REMEDY) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise _invalid(name, f"it is not JSON ({error})", remedy) from error


def build(
    kind: type[T],
    stored: Any,
    name: object,
    remedy: str = _REMEDY,
    *,
    unknown: Literal["ignore", "refuse"] = "ignore",
    missing: Literal["default", "refuse"] = "default",
) -> T:
    """The dataclass `kind` from parsed JSON that has no format version.

    Refuse `unknown` keys in a file that people write by hand, where they are typing mistakes.
    """
    rules = _JsonRules(unknown == "refuse", missing == "refuse")
    try:
        return dacite.from_dict(kind, rules[kind](stored), dacite.Config(type_hooks=rules))
    except dacite.WrongTypeError as error:
        subject = f"'{error.field_path}'" if error.field_path else "it"
        cause = f"{subject} must be {_describe(error.field_type)}, not {reprlib.repr(error.value)}"
        raise _invalid(name, cause, remedy) from error
    except dacite.MissingValueError as error:
        raise _invalid(name, f"'{error.field_path}' is missing", remedy) from error
    except _UnknownFieldError as error:
        cause = f"there is no field '{error.field_path}' (choose from: {', '.join(error.known)})"
        raise _invalid(name, cause, remedy) from error
    except (ValueError, OverflowError) as error:
        raise _invalid(name, str(error).rstrip("."), remedy) from error


class _UnknownFieldError(dacite.DaciteFieldError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(key)
        self.known = known


class _JsonRules(dict[Any, Callable[[Any], Any]]):
    """A dacite hook for every type. It maps JSON's types to Python's, more strictly than dacite."""

    def __init__(self, refuse_unknown: bool, refuse_missing: bool) -> None:
        self._refuse_unknown, self._refuse_missing = refuse_unknown, refuse_missing

    def __contains__(self, kind: object) -> bool:
        return True

    def __missing__(self, kind: Any) -> Callable[[Any], Any]:
        self[kind] = functools.partial(self._convert, kind)
        return self[kind]

    def _convert(self, kind: Any, value: Any) -> Any:
        plain = get_origin(kind) or kind
        accepted = (dict,) if is_dataclass(plain) else _JSON_TYPES.get(plain)
        if accepted and type(value) not in accepted:
            raise dacite.WrongTypeError(kind, value)
        if is_dataclass(plain):
            self._check_keys(plain, value)
        return plain(value) if plain in (float, list, tuple, Path) else value

    def _check_keys(self, kind: Any, stored: dict[str, Any]) -> None:
        known = [each for each in fields(kind) if each.init]
        names = [each.name for each in known]
        if self._refuse_unknown and (extra := sorted(stored.keys() - names)):
            raise _UnknownFieldError(extra[0], names)
        for each in known:
            required = each.default is MISSING and each.default_factory is MISSING
            if each.name not in stored and (required or self._refuse_missing):
                raise dacite.MissingValueError(each.name)


# Tuples and paths are accepted as they are, so that the output of `asdict` can be read back.
_JSON_TYPES: dict[Any, tuple[type, ...]] = {
    int: (int,),
    float: (int, float),
    list: (list, tuple),
    tuple: (list, tuple),
    dict: (dict,),
    Path: (str, type(Path())),
}
_IN_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _describe(kind: Any) -> str:
    if is_dataclass(kind):
        return "an object"
    return _IN_WORDS.get(kind) or str(kind).replace("typing.", "")


def _invalid(name: object, cause: str, remedy: str) -> EdgeSkinError:
    return EdgeSkinError(f"{name} is damaged or not valid: {cause}. {remedy}")
