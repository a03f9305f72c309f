"""Writes that lose nothing: whole or not at all, and never over an existing file unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeskin.errors import EdgeSkinError


def check_writable(path: Path, *, overwrite: bool = False) -> None:
    """Refuse an output path now, rather than after the work that would fill it."""
    if path.is_dir():
        raise EdgeSkinError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():
        raise EdgeSkinError(f"{path} is a device or a pipe. Name a file to write.")
    if path.exists() and not overwrite:
        raise EdgeSkinError(f"{path} already exists. Choose another name, or pass --force.")
    _check_parent(path)


def check_new_folder(path: Path, remedy: str = "Choose another folder with --out.") -> None:
    """Refuse an output folder that holds anything, or that cannot be made."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise EdgeSkinError(f"{path} already exists. {remedy}")
    _check_parent(path / "file")


def _check_parent(path: Path) -> None:
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise EdgeSkinError(f"{parent} is not a folder that can be written to. Choose another.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise EdgeSkinError(
            f"{path} could not be written: {error.strerror}. Free space, or write elsewhere."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
