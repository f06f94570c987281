"""The little Markdown that the pages need."""

from collections.abc import Iterable, Sequence


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def table(header: Sequence[str], rows: Iterable[Sequence[str | None]]) -> str:
    """Empty if there are no rows."""
    if not (rows := list(rows)):
        return ""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(
        "| " + " | ".join(one_line(cell).replace("|", r"\|") for cell in line) + " |"
        for line in lines
    )


def codes(values: Iterable[object]) -> str:
    return ", ".join(f"`{value}`" for value in values)
