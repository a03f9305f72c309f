"""Reading several datasets, each in its own layout, into one listing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from edgeskin.data.folder import Folder
from edgeskin.data.layouts import read_layout
from edgeskin.data.sample import NO_OPTIONS, Listing, Sample, TableOptions, Traits
from edgeskin.data.spelling import folded
from edgeskin.data.table import column_name
from edgeskin.errors import EdgeSkinError


def dataset_names(paths: Sequence[Path]) -> list[str]:
    """Each dataset's own name, with the folders above it where two would have the same."""
    parts = [path.resolve().parts for path in paths]
    if len(set(parts)) < len(parts):
        twice = next(path for path, own in zip(paths, parts, strict=True) if parts.count(own) > 1)
        raise EdgeSkinError(f"{twice} is named twice. Name each dataset once.")

    def shortest(own: tuple[str, ...]) -> str:
        others = [other for other in parts if other != own]
        depths = range(1, len(own) + 1)
        depth = next(d for d in depths if all(other[-d:] != own[-d:] for other in others))
        return folded("/".join(own[-depth:]))

    return list(map(shortest, parts))


def read_together(paths: Sequence[Path], options: TableOptions) -> tuple[tuple[str, ...], Listing]:
    """Each dataset's layout, and all that they list. No two datasets have an id in common."""
    if not paths:
        raise EdgeSkinError("No dataset was given. Name a folder of labelled images.")
    names = dataset_names(paths)
    layouts, listings = zip(*map(read_layout, paths, _options_of_each(paths, options)), strict=True)
    several = len(paths) > 1
    kinds = {sample.kind for listing in listings for sample in listing.samples}

    @cache
    def traits(own: Traits, source: str, kind: str) -> Traits:
        added = {"source": source} if several else {}
        added |= {"kind": kind} if kind and len(kinds) > 1 else {}
        return tuple((added | dict(own)).items())

    def placed(sample: Sample, number: int) -> Sample:
        prefix = f"{number + 1}:" if several else ""
        source = sample.source or names[number]
        return replace(
            sample,
            lesion=sample.lesion and prefix + sample.lesion,
            patient=sample.patient and prefix + sample.patient,
            traits=traits(sample.traits, source, sample.kind),
            source=source,
            dataset=number,
        )

    return layouts, Listing(
        tuple(placed(s, number) for number, each in enumerate(listings) for s in each.samples),
        tuple(placed(s, number) for number, each in enumerate(listings) for s in each.missing),
        tuple(name for each in listings for name in each.unlabelled),
        tuple(note for each in listings for note in each.notes),
    )


def _options_of_each(paths: Sequence[Path], options: TableOptions) -> list[TableOptions]:
    """The table applies to the dataset that holds it, and the columns to those that have them."""
    if len(paths) == 1 or options == NO_OPTIONS:
        return [options] * len(paths)
    names = options.image_column, options.label_column, options.group_column
    columns = [column_name(name) for name in names if name]
    own = []
    for path in paths:
        table = Folder(path, options).named_table if path.is_dir() else None
        inside = table and table.exists() and table.resolve().is_relative_to(path.resolve())
        fitting = replace(options, table=table if inside else None)
        if columns and not any(each.has(*columns) for each in Folder(path, fitting).tables):
            fitting = TableOptions(fitting.table)
        own.append(fitting)
    if options.table and not any(each.table for each in own):
        raise EdgeSkinError(
            f"{options.table} is in none of the datasets. Move it into the one that it labels."
        )
    if columns and all(each == TableOptions(each.table) for each in own):
        raise EdgeSkinError(
            f"No table in the datasets has the columns {', '.join(columns)}. Check their names."
        )
    return own
