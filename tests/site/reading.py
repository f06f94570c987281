"""Reading a page as a browser shows it."""

import re

import pytest

SCREENS = {"phone": {"width": 360, "height": 740}, "desktop": {"width": 1280, "height": 800}}
TABLES = """() => Object.fromEntries([...document.querySelectorAll('table[data-table]')].map(t => [
    t.dataset.table,
    [...t.tBodies[0].rows].map(r => [r.dataset.method || r.cells[0].textContent.trim(),
        ...[...r.cells].slice(1).map(c => c.textContent.trim())])]))"""
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


def visit(page, public, name):
    """Open a page of the site, or a start's bulletin, with everything unfolded."""
    path = f"{name}.html" if isinstance(name, str) else f"bulletins/{name}.html"
    page.goto((public / path).as_uri())
    page.evaluate(UNFOLD)


def numbers(*cells):
    text = " ".join(cells).replace("\N{MINUS SIGN}", "-").replace("▼", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def shows(cells, values):
    return numbers(*cells) == pytest.approx([100 * value for value in values], abs=0.5001)
