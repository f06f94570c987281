"""A report page. Figures are embedded, so the file can be passed on alone."""

import base64
import io
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from postproc.calendar import Days, as_days

SIMULATED = "SIMULATED data. This shows how the method works, and is no evidence of skill."


class Report:
    """A page that opens with its conclusion, then names its data, their years and its paper."""

    def __init__(
        self, title: str, *, data: str, days: Days | None, paper: str, simulated: bool
    ) -> None:
        self._title, self._simulated = title, simulated
        self._about = {"Data": data, "Years": _span(days), "Paper": paper}
        self._conclusions: list[str] = []
        self._blocks: list[dict[str, object]] = []

    def conclude(self, text: str) -> None:
        """Add a paragraph to the conclusion at the top of the page."""
        self._conclusions.append(text)

    def banner(self, text: str) -> None:
        self._blocks.append({"kind": "banner", "text": text})

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def figure(self, figure: Figure, caption: str) -> None:
        if self._simulated:
            figure.text(1, 1, "SIMULATED", color="firebrick", ha="right", va="bottom")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110, bbox_inches="tight")
        data = base64.b64encode(image.getvalue()).decode()
        self._blocks.append({"kind": "figure", "text": caption, "image": data})

    def table(self, table: pd.DataFrame, caption: str, *, number: str = "{:.3f}") -> None:
        def cell(value: object) -> str:
            if isinstance(value, float):
                return "n/a" if pd.isna(value) else number.format(value)
            return str(value)

        rows = [list(map(cell, row)) for row in table.itertuples(index=False)]
        self._blocks.append({"kind": "table", "text": caption, "head": list(table), "rows": rows})

    def write(self, path: Path) -> None:
        template = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
        page = template.get_template("page.html").render(
            title=self._title,
            warning=SIMULATED if self._simulated else None,
            conclusions=self._conclusions,
            about=self._about,
            blocks=self._blocks,
        )
        path.write_text(page, encoding="utf-8")


def _span(days: Days | None) -> str:
    if days is None:
        return "The cases have no dates."
    first, last = np.sort(as_days(days).astype("datetime64[Y]"))[[0, -1]]
    return str(first) if first == last else f"{first} to {last}"
