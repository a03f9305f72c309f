"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edgeskin.data.labels import LabelOptions
from edgeskin.errors import EdgeSkinError

Model = Annotated[
    str | None,
    Argument(help="A .tflite file, or a bundled model: default or small."),
]
Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]
Average = Annotated[
    bool, Option("--average", help="Average over flips and quarter turns: 8 inferences a photo.")
]
Rename = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Give a label another name; OLD= leaves it out. Repeatable."),
]
Malignant = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="A further class that counts towards a referral. Repeatable."),
]
Benign = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="A class that does not count towards a referral. Repeatable."),
]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Leave out images that cannot be read, and go on.")
]
Table = Annotated[Path | None, Option(help="The label table, if the folder has several.")]
ImageColumn = Annotated[str, Option(help="The table's column of image names.")]
LabelColumn = Annotated[str, Option(help="The table's column of labels.")]
GroupColumn = Annotated[str, Option(help="The table's column of patients or lesions.")]
RULES_HELP = "majority, weighted-majority or weighted-average"


def label_options(
    rename: list[str] | None, malignant: list[str] | None, benign: list[str] | None
) -> LabelOptions:
    """What --rename, --malignant and --benign say."""
    pairs = []
    for text in rename or ():
        old, equals, new = text.rpartition("=")
        if not (equals and old.strip()):
            raise EdgeSkinError(
                f"--rename must be OLD=NEW, such as 'Common naevus=nv'. Received '{text}'."
            )
        pairs.append((old.strip(), new.strip()))
    return LabelOptions(tuple(pairs), tuple(malignant or ()), tuple(benign or ()))
