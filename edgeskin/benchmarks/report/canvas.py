"""A chart's frame and style, and its output as SVG or PDF."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Legend = Sequence[tuple[str, Any]]  # each entry's text, and what was drawn for it

_STYLE: Any = {
    "text.parse_math": False,  # A class or file may have a $ in its name.
    "svg.fonttype": "none",
    "svg.hashsalt": "edgeskin",
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "font.size": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#d5d9df",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}
_SIZE_INCHES = (4.2, 3.2)  # The text is then readable on a phone, and in a journal's column.
_LEGEND_CHARACTERS = 52


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    draw: Callable[[Axes], Legend]

    def render(self, kind: Literal["svg", "pdf"] = "svg", *, transparent: bool = False) -> bytes:
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # A browser sets the text in its own fonts.
            figure = Figure(_SIZE_INCHES)
            axes = figure.add_subplot()
            if legend := self.draw(axes):
                texts, handles = zip(*legend, strict=True)
                axes.legend(
                    handles, list(map(_wrapped, texts)), loc=2, bbox_to_anchor=(-0.14, -0.17)
                )
            figure.savefig(
                content,
                format=kind,
                bbox_inches="tight",
                transparent=transparent,
                metadata={"Date" if kind == "svg" else "CreationDate": None},
            )
        return content.getvalue()

    def address(self) -> str:
        """For an `img`, in which nothing that a chart holds can run or load."""
        svg = self.render(transparent=True)
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _wrapped(text: str) -> str:
    # A control character would make the SVG invalid XML.
    return textwrap.fill("".join(filter(str.isprintable, text)), _LEGEND_CHARACTERS, max_lines=3)
