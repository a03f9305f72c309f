"""The one exception that users are meant to see."""

import importlib.util

# For each extra, a module that is present only if the extra is installed.
_EXTRAS = {"train": "tf_keras", "bench": "sklearn", "heic": "pillow_heif", "camera": "cv2"}


class EdgeSkinError(Exception):
    """Bad input or set-up. The message is one line: the file, the cause and the remedy."""


class InvalidValueError(EdgeSkinError, ValueError):
    """A value out of range. When it was read from a file, `stored` adds the file's name."""


def require_extra(extra: str, purpose: str) -> None:
    """Stop with the install command unless the optional dependencies `extra` are present."""
    if importlib.util.find_spec(_EXTRAS[extra]) is None:
        raise EdgeSkinError(
            f"{purpose} needs the '{extra}' extra. "
            f'In the edgeskin checkout, run: pip install ".[{extra}]"'
        )
