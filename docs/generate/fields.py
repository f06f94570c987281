"""Every published field and column, from the JSON Schemas and the site's data page."""

import json
import re
from collections.abc import Iterator
from typing import Any

from docs.generate.markdown import codes, one_line, table
from tasks.site.columns import COLUMNS
from tasks.site.schemas import json_schemas

INTRODUCTION = """\
[Published files](../consumers.md) says where each file is, and the JSON Schemas beside them give
the types. `first_day` and `last_day` are both included, and all times are in UTC. A field that
several parts share is explained where it first appears."""


def fields() -> Iterator[str]:
    yield from ("# Published fields", INTRODUCTION)
    parts: dict[str, Any] = {}
    explained: set[tuple[str, str]] = set()
    for name, content in json_schemas().items():
        schema = json.loads(content)
        parts |= schema.get("$defs", {})
        yield f"## {name.replace('.schema', '')}"
        yield _properties(schema, explained)
    for name, columns in COLUMNS.items():
        yield f"## {name}"
        yield table(["Columns", "Meaning"], ((codes(n.split()), m) for n, m in columns.items()))
    yield "## Parts of the JSON"
    for name, part in sorted(parts.items()):
        yield from (f"### {name}", one_line(part.get("description")), _properties(part, explained))


def _properties(schema: dict[str, Any], explained: set[tuple[str, str]]) -> str:
    """A line for each field that says more than its name and is new, and one for the others."""
    lines, plain = [], []
    for name, field in schema["properties"].items():
        parts = re.findall(r"#/\$defs/(\w+)", json.dumps(field))
        kind = ", ".join(f"[{part}](#{part.lower()})" for part in parts)
        kind = kind or codes(field.get("enum", []))
        meaning = one_line(field.get("description"))
        if (name, kind + meaning) in explained or not (kind or meaning):
            plain.append(name)
            continue
        explained.add((name, kind + meaning))
        lines.append(f"- `{name}`" + (kind and f" ({kind})") + (meaning and f": {meaning}"))
    return "\n".join([f"- {codes(plain)}", *lines] if plain else lines)
