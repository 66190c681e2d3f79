"""Drawing with matplotlib, in one style. It is imported only when something is drawn."""

from __future__ import annotations

import contextlib
import io
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_studies.report.page import Block, Picture, Pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BLUE, RED, GREY, GREEN = "#0072b2", "#d55e00", "#8a939e", "#bfe5cc"
#: The palette of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
PANEL = (2.6, 2.0)
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
    "axes.prop_cycle": f"cycler('color', {list(COLOURS)})",
    "legend.frameon": False,
    # Users' names are text, never formulas.
    "text.parse_math": False,
    "text.usetex": False,
}


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    """Shapes tell series apart in grey print, and once the colours repeat."""
    return "os^Dv"[index % 5]


def short(name: str, most: int = 48) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn on demand."""

    group: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = PANEL

    @property
    def file_stem(self) -> str:
        return re.sub(r"[^A-Za-z0-9]+", "-", f"{self.group} {self.caption}").strip("-")[:100]

    def figure(self, *, titled: bool = False) -> Figure:
        from pytest_studies.report.shown_figure import ShownFigure

        with _styled():
            fixed = self.size == PANEL and not titled
            figure = ShownFigure(self.size, layout=None if fixed else "constrained")
            if fixed:
                figure.subplots_adjust(0.25, 0.2, 0.97, 0.93)
            self.draw(figure)
            if titled:
                figure.suptitle(short(self.caption), fontsize=7)
        return figure

    def render(self, kind: str = "png", *, titled: bool = False) -> bytes:
        stream = io.BytesIO()
        with _styled():
            undated = {"Software": None} if kind == "png" else {"CreationDate": None}
            self.figure(titled=titled).savefig(stream, format=kind, dpi=150, metadata=undated)
        return stream.getvalue()

    def picture(self) -> Picture:
        return Picture(self.caption, self.render(), wide=self.size[0] > 4)


def picture_blocks(plots: Iterable[Plot], explanations: Mapping[str, str]) -> list[Block]:
    """Each group of plots under the words that explain it."""
    blocks = list[Block]()
    for group, members in itertools.groupby(plots, lambda plot: plot.group):
        blocks += [f"{group.title()} plot. {explanations[group]}"] if group in explanations else []
        blocks.append(Pictures([plot.picture() for plot in members]))
    return blocks
