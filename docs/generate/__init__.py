"""The pages of the manual that are written from the code. `make docs` saves them."""

from pathlib import Path

from docs.generate.commands import commands
from docs.generate.fields import fields
from docs.generate.listings import glossary, library, stored_objects
from docs.generate.settings import settings

DOCS = Path(__file__).parents[1]
NOTICE = "<!-- `make docs` writes this page from the code. Change it there. -->"
PAGES = {
    "glossary.md": glossary,
    "reference/commands.md": commands,
    "reference/fields.md": fields,
    "reference/library.md": library,
    "reference/settings.md": settings,
    "reference/stored-objects.md": stored_objects,
}


def page_text(name: str) -> str:
    return "\n\n".join([NOTICE, *filter(None, PAGES[name]())]) + "\n"
